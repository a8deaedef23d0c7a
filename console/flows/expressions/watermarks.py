"""A time of day with no offset means nothing without its zone. If another system takes it to be in the wrong one, each
run misses some hours of records, and nobody sees it. So outside UTC such a time must name its zone.
"""

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from typing import Any

from console.flows.errors import StepError
from console.flows.expressions.access import Frame
from console.flows.expressions.own_times import is_utc
from console.flows.expressions.time_formats.formats import time_format
from console.flows.records.batches import Column
from console.flows.records.values import as_text

# Among the names of a step that hands its values to another system or a later run. No expression can spell it.
HANDS_OVER = "hands over"

Clock = Callable[[Frame], Column]  # a use of `format` that names no zone, on the run's own times


class UnnamedZone(StepError):
    pass


def check(frame: Frame, times: Column, formats: Column, *, compared: bool) -> None:
    """For a use of `format` that names no zone. `compared` says that the text is a bound for other times."""
    hands_over = HANDS_OVER in frame.names
    if not (hands_over or compared) or "run" not in frame.names or is_utc(zone := frame.names["run"].time_zone):
        return
    for time, text in zip(times, formats, strict=True):
        if type(time) is datetime and time.tzinfo and text is not None:
            format = time_format(as_text(text))
            if format.is_bare_clock and (hands_over or format.has_date):
                raise UnnamedZone(
                    f"A time of day is formatted with no offset, and could be meant in UTC or in {zone}. "
                    'Name its zone, as with format(…, zone="UTC"), format(…, zone=run.time_zone) '
                    "or the conversion “In the time zone”."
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
