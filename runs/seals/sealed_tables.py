"""The tables whose rows are sealed, and the columns that count.

A column can't be added to `fields` or taken from it without breaking every seal that exists. A new column that may be
null goes at the end of `later_fields`. Left out are the links that deleting an integration clears, and what only
mattered while a run was live.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import Exists, Model, OuterRef, Q, QuerySet, Value

from console.common import exactjson
from console.integrations.models import Version
from runs.models import HELD_BACK, Run
from runs.seals import canonical_values
from schedules.models import CalendarRevision, Revision, Schedule

Row = Sequence[Any]  # id, when it was made, then the other columns, as stored


@dataclass(frozen=True)
class SealedTable:
    name: str
    noun: str
    model: type[Model]
    fields: str
    integration: str = ""  # the lookup from a row to the code of its integration
    later_fields: str = ""  # nulls at the end of these are not digested, so a row sealed without them still matches

    @property
    def names(self) -> list[str]:
        return f"{self.fields} {self.later_fields}".split()

    def all(self) -> QuerySet[Any]:
        return self.model._default_manager.order_by("id")

    def rows(self, which: Q, *extra: Any) -> QuerySet[Any, Row]:
        return self.all().filter(which).values_list(*canonical_values.columns(self.model, self.names), *extra)

    def digest_of(self, row: Row) -> bytes:
        end = len(row)
        while end > self._width and row[end - 1] is None:
            end -= 1
        return hashlib.sha256(exactjson.encode(row[:end])).digest()[:16]

    @cached_property
    def _width(self) -> int:
        return len(self.fields.split())

    def may_change(self) -> Any:
        return Value(False)

    def surely_open(self) -> set[int]:
        """Some of the rows that may change, if there is a cheap way to find them."""
        return set()

    def ended(self, row: Row) -> str:
        """To the second, the time by which pruning judges the row."""
        return str(row[1])[:19]


class SealedRuns(SealedTable):
    def may_change(self) -> Any:
        is_open = Exists(Schedule.objects.filter(pk=OuterRef("deployment"), open_entry=OuterRef("pk")))
        return Q(finished_at=None) | Q(is_open)

    def surely_open(self) -> set[int]:
        return set(Run.objects.filter(HELD_BACK).values_list("id", flat=True))

    def ended(self, row: Row) -> str:
        """A skipped entry is finished when it is made, and then grows up to its last due time."""
        return max(str(row[2]), row[3] or "")[:19]


RUNS = SealedRuns(
    "runs",
    "Run",
    Run,
    """id created_at finished_at last_due_at integration_code integration_name runtime_code version revision trigger
    run_as run_as_name submitted_by typed reprocess in_sequence moves_state due_at covers catch_up event_time
    previous_event_time previous_success_time backfill parent original_id attempt status cause reason reason_detail
    faulty_connection summary aborted_by started_at parameters_before parameters_after steps""",
    integration="integration_code",
    later_fields="business_date deadline_at conditions waited_until release",
)
SEALED_TABLES = {
    table.name: table
    for table in [
        RUNS,
        SealedTable(
            "versions",
            "Integration version",
            Version,
            "id created_at number definition digest connections chains_to notes created_by",
            integration="integration__code",
        ),
        SealedTable(
            "schedule revisions",
            "Schedule revision",
            Revision,
            """id at integration_code runtime_code by state since definition description time_zone calendar started_at
            runs_on_start run_as_name""",
            integration="integration_code",
        ),
        SealedTable("calendar revisions", "Calendar revision", CalendarRevision, "id at code definition by"),
    ]
}
