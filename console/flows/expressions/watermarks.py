"""The time zone of the run's own times, which flows use as watermarks.

If another system takes a time with no offset to be in the wrong zone, each run misses some hours of records, and nobody
sees it. So outside UTC such a time must name its zone.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import datetime, time, timedelta
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from console.common.times import EPOCH, in_zone
from console.flows.errors import StepError
from console.flows.expressions.access import Frame
from console.flows.expressions.time_formats.formats import time_format
from console.flows.host import RunFacts
from console.flows.records.batches import Column
from console.flows.records.values import as_text

OWN_NAMES = frozenset({"run", "params"})
# Among the names of a step that hands its values to another system or a later run. No expression can spell it.
HANDS_OVER = "hands over"

Clock = Callable[[Frame], Column]  # a use of `format` that names no zone, on the run's own times
PREVIOUS_TIMES = ("previous_event_time", "previous_success_time")
RUN_TIMES = ("started_at", "event_time", *PREVIOUS_TIMES)


class Handover(NamedTuple):
    """A step whose values reach another system or a later run."""

    directly: bool  # otherwise it only gives records to a step that does
    clocks: Sequence[Clock]


class UnnamedZone(StepError):
    pass


def is_utc(zone: str) -> bool:
    return zone == "UTC" or ZoneInfo(zone).utcoffset(None) == timedelta()


def own_names(run: RunFacts, parameters: Mapping[str, Any], from_records: Collection[str]) -> dict[str, Any]:
    """`run` and `params` as expressions see them: with their times in the schedule's zone, for calendar work.

    The parameters named in `from_records` stay in UTC, which is how a record's time with no zone is stored.
    """
    if is_utc(run.time_zone):
        return {"params": parameters, "run": run}
    zone = ZoneInfo(run.time_zone)
    times = {name: getattr(run, name) for name in RUN_TIMES}

    def local(value: Any) -> Any:
        """A parameter that was given a bare date holds its midnight in UTC, and must stay that date."""
        if type(value) is not datetime or value == EPOCH or (value.time() == time() and value not in times.values()):
            return value
        return in_zone(value, zone)

    return {
        "params": {name: value if name in from_records else local(value) for name, value in parameters.items()},
        "run": replace(run, **{name: local(value) for name, value in times.items()}),
    }


def check(frame: Frame, times: Column, formats: Iterable[Any], *, compared: bool) -> None:
    """For a use of `format` that names no zone. `compared` says that the text is a bound for other times."""
    hands_over = HANDS_OVER in frame.names
    if not (hands_over or compared) or "run" not in frame.names or is_utc(zone := frame.names["run"].time_zone):
        return
    for moment, text in zip(times, formats, strict=True):
        if type(moment) is datetime and moment.tzinfo and text is not None:
            format = time_format(as_text(text))
            if format.is_bare_clock and (hands_over or format.has_date):
                raise UnnamedZone(
                    f"A time of day is formatted with no offset, and could be meant in UTC or in {zone}. "
                    'Name its zone, as with format(…, zone="UTC"), format(…, zone=run.time_zone) '
                    'or the conversion “In the time zone”. In a formula, use INZONE(…, "UTC").'
                )


def check_ahead(clocks: Iterable[Clock], names: Mapping[str, Any]) -> None:
    """Works out uses of `format` on the run's own times before the step does, so that Try shows the fault too."""
    for evaluate in clocks:
        try:
            evaluate(Frame({**names, HANDS_OVER: True}))
        except UnnamedZone:
            raise
        except StepError:
            continue  # the step meets any other fault itself, if it ever needs this value
