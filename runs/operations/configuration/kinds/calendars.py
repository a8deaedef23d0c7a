from collections.abc import Iterator
from functools import cached_property, partial

from console.accounts.models import User
from console.common import yamlfiles
from console.common.validation import parse
from runs.operations.configuration.kinds.base import (
    ApplyStage,
    ApplyStep,
    Data,
    FileDifference,
    FileKind,
    between,
    code_of,
    filled,
)
from runs.operations.schedules import calendar_editing
from schedules.calendars import saving
from schedules.models import Calendar
from schedules.recurrence.calendars.business_days import CalendarDefinition


class Calendars(FileKind):
    folder = "calendars"

    def exported(self) -> Iterator[tuple[str, str]]:
        return ((code, yamlfiles.dump(filled(document))) for code, document in self._stored.items())

    def difference(self, document: Data) -> FileDifference | None:
        code = code_of(document)
        before, after = self._stored.get(code), saving.canonical(code, parse(CalendarDefinition, document))
        if before:  # a list of days may be long, so only those that come or go are named
            for name in ("closed", "open"):
                old, new = set(before[name]), set(after[name])
                before, after = before | {name: sorted(old - new)}, after | {name: sorted(new - old)}
        return between(before, after)

    def steps(self, documents: dict[str, Data], by: User) -> Iterator[ApplyStep]:
        for path, document in documents.items():
            save = partial(calendar_editing.save, code_of(document), parse(CalendarDefinition, document))
            yield ApplyStep(ApplyStage.RESOURCES, path, partial(save, by=by, accepted=self.accepted))

    @cached_property
    def _stored(self) -> dict[str, Data]:
        return dict(Calendar.objects.values_list("code", "revision__definition"))
