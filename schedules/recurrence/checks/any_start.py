"""Refuses a schedule without From that would be valid or not depending on when it is started."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from itertools import combinations

from dateutil.relativedelta import relativedelta

from console.common.errors import Invalid
from schedules.recurrence import bits, rhythm
from schedules.recurrence.checks.refusals import fires_again
from schedules.recurrence.checks.spacing import just_after
from schedules.recurrence.clock import DAY
from schedules.recurrence.definition import Definition
from schedules.recurrence.occurrences import Occurrences
from schedules.recurrence.rules.ical import ICal, alignment
from schedules.recurrence.wording.words import day_text


def check_seconds(definition: Definition, second: int) -> None:
    """Refuses rules on different seconds whose times the moment of starting could put under a minute apart."""
    parts = [
        (number, recur)
        for number, rule in enumerate(definition.rules)
        if isinstance(rule, ICal)
        for recur in rule.recurs
    ]
    if not parts[1:]:
        return
    times = {recur: alignment.times_from_any_start(recur, second) for _, recur in parts}
    after = {recur: just_after(own) for recur, own in times.items()}
    near = {recur: bits.union([later, later >> DAY]) for recur, later in after.items()}
    for (_, one), (number, other) in combinations(parts, 2):
        could_clash = near[one] & times[other] or near[other] & times[one]
        if could_clash and (alignment.follows_start(one) or alignment.follows_start(other)):
            raise Invalid.at(
                f"rules.{number}.expression",
                "iCal times must be at least one minute apart. These rules run on different seconds, so that would "
                "depend on the moment of starting. Give every rule the same BYSECOND, such as BYSECOND=0, or set From.",
            )


def check_days(definition: Definition, today: datetime, occurrences_from: Callable[[datetime], Occurrences]) -> None:
    if definition.run_on_start or not rhythm.takes_days_from_start(definition):
        return
    for start in _every_kind_of_day(today):
        found = occurrences_from(start)
        if not fires_again(Occurrences(found.patterns, found.anchor, definition.on_closed_day), found.anchor.instant):
            raise Invalid.at(
                "from",
                f"This schedule takes its days from the day it is started. Started on a day like {day_text(start)}, "
                "it would never run. Set From to the day of its first run.",
            )


def _every_kind_of_day(today: datetime) -> Iterator[datetime]:
    """Each day of the week, and the end of each month. They are past, so that a rule's own end is not in the way."""
    midnight = today.replace(hour=0, minute=0, second=0, fold=0)
    yield from (midnight - timedelta(days=back) for back in range(1, 8))
    yield from (midnight + relativedelta(months=-back, day=31) for back in range(1, 13))
