"""Which days a rule runs on, in words."""

from collections.abc import Collection, Iterator
from itertools import groupby

from console.common.times import WEEKDAY_NAMES
from schedules.recurrence.wording.words import (
    common_step,
    consecutive,
    every,
    every_nth,
    joined,
    month_name,
    nth,
    positions,
    spans,
)

EVERY_DAY = "every day"
EVERY_MONTH = "every month"

_SHORTEST = {2: 28, 4: 30, 6: 30, 9: 30, 11: 30}


def weekday_names(weekdays: Collection[int], last: str = "and") -> str:
    chosen = set(weekdays)
    starts = [day for day in chosen if (day - 1) % 7 not in chosen]
    first = starts[0] if len(starts) == 1 else 0
    names = [WEEKDAY_NAMES[day] for day in sorted(chosen, key=lambda day: (day - first) % 7)]
    return f"{names[0]} to {names[-1]}" if len(starts) == 1 and len(names) > 3 else joined(names, last)


def every_weekday(weekdays: Collection[int]) -> str:
    if len(set(weekdays)) in (0, 7):
        return EVERY_DAY
    if set(weekdays) == set(range(5)):
        return "every weekday"
    names = weekday_names(weekdays)
    return f"every day from {names}" if " to " in names else f"every {names}"


def months_text(months: Collection[int] = (), step: int = 1) -> str:
    if len(set(months)) in (0, 12):
        return every_nth(step, "month")
    names = joined(spans(months, month_name))
    return names if step == 1 else f"{names} (counting {every(step, 'month')})"


def in_months(scope: str) -> str:
    return f"{'from' if scope.split()[1:2] == ['to'] else 'in'} {scope}"


def month_days_text(month_days: Collection[int]) -> str:
    forward = sorted({day for day in month_days if day > 0})
    if len(forward) > 5 and (step := common_step(forward)) > 1:
        words = [f"{every_nth(step, 'day')} from the {nth(forward[0])} to the {nth(forward[-1])}"]
    else:
        words = [f"{'' if n else 'the '}{span}" for n, span in enumerate(spans(forward, nth))]
    if backward := {day for day in month_days if day < 0}:
        tail = consecutive(backward) == [list(range(-len(backward), 0))] and len(backward) > 1
        words.append(f"the last {len(backward)} days" if tail else f"the {positions(backward)} day")
    return joined(words)


def numbered_text(numbered: Collection[tuple[int, int]]) -> str:
    by_weekday = {day: positions(n for n, other in numbered if other == day) for _, day in numbered}
    alike = groupby(sorted(by_weekday), key=by_weekday.__getitem__)
    return joined(f"the {which} {joined(WEEKDAY_NAMES[day] for day in weekdays)}" for which, weekdays in alike)


def on_days(
    *,
    weekdays: Collection[int] = (),
    month_days: Collection[int] = (),
    months: Collection[int] = (),
    numbered: Collection[tuple[int, int]] = (),
    month_step: int = 1,
) -> str:
    """The days that match every part given, as in “on the 13th of every month, if it is a Friday”."""
    scope = months_text(months, month_step)
    if month_days:
        text = f"on {month_days_text(month_days)} of {scope}"
        if len(set(months)) == len(set(month_days)) == month_step == 1 and min(month_days) > 0:
            text = f"every year on {min(month_days)} {scope}"
        return text + if_it_is(weekdays, numbered)
    plain = every_weekday(weekdays)
    if numbered:
        return f"{f'{plain} and ' if weekdays else ''}on {numbered_text(numbered)} of {scope}"
    return plain if scope == EVERY_MONTH else f"{plain} {in_months(scope)}"


def if_it_is(weekdays: Collection[int], numbered: Collection[tuple[int, int]] = ()) -> str:
    if len(set(weekdays)) == 7 or not (weekdays or numbered):
        return ""
    kinds = [numbered_text(numbered)] if numbered else []
    if weekdays:
        kinds.insert(0, "a weekday" if set(weekdays) == set(range(5)) else f"a {weekday_names(weekdays, 'or')}")
    return f" (if it is {' or '.join(kinds)})"


def short_month_notes(month_days: Collection[int], months: Collection[int], *, clamped: bool) -> Iterator[str]:
    """Says what becomes of the furthest day chosen, in the months that lack it."""
    day = max(month_days, key=abs, default=0)
    lacking = (month for month, last in _SHORTEST.items() if last < abs(day))
    short = [month_name(month) for month in lacking if not months or month in months]
    if not short or -1 in month_days:
        return
    lack = f"{joined(short)} {'has' if len(short) == 1 else 'have'} no {nth(abs(day))}"
    lack += " day from the end" if day < 0 else ""
    lack += " except in a leap year" if abs(day) == 29 else ""
    if clamped:
        yield f"{lack}, so that run is on the month's last day instead."
    else:
        yield f"{lack}, so that run is left out. For the end of every month, choose the last day on the Simple tab."
