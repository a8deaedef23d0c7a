"""Failed and interrupted runs, grouped by cause."""

import re
from dataclasses import dataclass, field
from datetime import datetime

from runs.history.filters import Filters
from runs.models import Status

MAX_READ = 2000

_NUMBERS = re.compile(r"\d+(?:[,.:-]\d+)*")


@dataclass(slots=True)
class FailureGroup:
    """Reasons that differ only in their numbers, such as which record was at fault, are one cause."""

    reason: str  # the latest run's
    latest_run: int
    latest_at: datetime
    runs: int = 0
    names: dict[str, str] = field(default_factory=dict)  # of the integrations, by code

    @property
    def integrations(self) -> list[str]:
        return list(self.names)

    @property
    def words(self) -> str:
        """What to search for to find the group's runs."""
        return max(_NUMBERS.split(self.reason), key=len).strip()[:200]


def by_cause(filters: Filters) -> list[FailureGroup]:
    columns = ["id", "reason", "finished_at", "integration_code", "integration_name"]
    statuses = [status for status in (Status.FAILED, Status.INTERRUPTED) if filters.status in (None, status)]
    each = [filters.model_copy(update={"status": status}).runs() for status in statuses]
    newest = [row for runs in each for row in runs.order_by("-id").values_list(*columns)[:MAX_READ]]
    groups: dict[str, FailureGroup] = {}
    for run_id, reason, finished_at, code, name in sorted(newest, reverse=True)[:MAX_READ]:
        group = groups.setdefault(_NUMBERS.sub("#", reason), FailureGroup(reason, run_id, finished_at))
        group.runs += 1
        group.names[code] = name
    return sorted(groups.values(), key=lambda group: -group.runs)
