"""Which runs of other integrations a schedule's coming due times will wait for, and when that looks like a mistake."""

from collections.abc import Collection, Iterable, Iterator
from datetime import datetime, tzinfo
from typing import NamedTuple

from console.common.times import MICROSECOND
from console.integrations.models import Deployment
from schedules import pairing
from schedules.expected import Stretch
from schedules.pairing import OtherSchedule
from schedules.recurrence.definition import Definition
from schedules.recurrence.dependencies import Match


class ComingPair(NamedTuple):
    integration: str
    name: str
    match: Match
    times: Stretch | None  # None if the other is not due
    is_stopped: bool
    is_edited_away: bool

    @property
    def goes_on_without(self) -> bool:
        return self.match == "same_day" and not (self.times or self.is_stopped or self.is_edited_away)


class AwaitedSchedules:
    """All that some definitions wait for, each on its own runtime, in two queries or none."""

    def __init__(self, definitions: Collection[tuple[int, Definition]]) -> None:
        self._found: dict[tuple[int, str], tuple[str, OtherSchedule]] = {}
        if codes := {each.integration for _, definition in definitions for each in definition.awaited_integrations}:
            wanted = Deployment.objects.filter(integration__code__in=codes, runtime__in={pk for pk, _ in definitions})
            rows = list(wanted.values_list("pk", "runtime", "integration__code", "integration__name"))
            schedules = pairing.schedules_of(row[0] for row in rows)
            self._found = {(runtime, code): (name, schedules[pk]) for pk, runtime, code, name in rows}

    def pairs(self, runtime_id: int, definition: Definition, zone: tzinfo, due_at: datetime) -> list[ComingPair]:
        pairs = []
        for each in definition.awaited_integrations:
            name, other = self._named(runtime_id, each.integration)
            pair = other.pair(each.match, due_at, zone, definition.day_start)
            pairs.append(ComingPair(each.integration, name, each.match, *pair))
        return pairs

    def warnings(
        self, runtime_id: int, definition: Definition, zone: tzinfo, times: Collection[datetime]
    ) -> Iterator[str]:
        """One for each integration of which `latest` takes an earlier day's run, though it is due later that day."""
        for each in definition.awaited_integrations:
            name, other = self._named(runtime_id, each.integration)
            if each.match == "latest" and (found := _first_stale(other, definition, zone, times)):
                mine, paired, later = (time.astimezone(zone) for time in found)
                yield (
                    f"The run due {_day(mine)} at {mine:%H:%M} would go by the run of {name} from {_day(paired)}, "
                    f"because {name} is not due again until {later:%H:%M}. To wait for that one, choose "
                    "“Its runs due on the same day” (in the API, match: same_day)."
                )

    def _named(self, runtime_id: int, code: str) -> tuple[str, OtherSchedule]:
        return self._found.get((runtime_id, code)) or (code, OtherSchedule([]))


def _first_stale(
    other: OtherSchedule, definition: Definition, zone: tzinfo, times: Iterable[datetime]
) -> tuple[datetime, datetime, datetime] | None:
    for due_at in times:
        start, end = pairing.day_around(due_at, zone, definition.day_start)
        paired = other.latest(due_at).times
        if paired and paired.last < start and (later := other.on_day(due_at + MICROSECOND, end).times):
            return due_at, paired.last, later.first
    return None


def _day(time: datetime) -> str:
    return f"{time:%a} {time.day} {time:%b}"
