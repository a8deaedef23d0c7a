"""The iCal expression for a Simple rule that repeats more often than Simple allows."""

from collections import defaultdict
from collections.abc import Iterable

from console.common.errors import Invalid
from console.common.validation import parse
from console.pages.schedules.editor.section_form import Fields
from schedules.recurrence.clock import DAY, HOUR, MINUTE
from schedules.recurrence.rules.simple import SHORTEST_REPEAT, Simple

DAYS_IN_ANY_MONTH = 28


def as_ical(entered: Fields) -> str | None:
    """None if that is not what is wrong with the rule, or if iCal can't give just the same times."""
    repeat = {unit: str(number).strip() or "0" for unit, number in entered.get("repeat", {}).items()}
    try:
        step = int(repeat.get("hours", 0)) * HOUR + int(repeat.get("minutes", 0)) * MINUTE
        rule = parse(Simple, entered | {"repeat": {"hours": 1}})
    except (ValueError, Invalid):
        return None
    if not 0 < step < SHORTEST_REPEAT or (days := _day_parts(rule)) is None:
        return None
    rows = {"DAILY": rule.days, "WEEKLY": rule.weeks, "MONTHLY": rule.months}
    counted = [(freq, row.every) for freq, row in rows.items() if row and (row.every or 1) > 1]
    if not (counted or rule.between):
        return f"FREQ=MINUTELY;INTERVAL={step // MINUTE};{days}"
    window = range(rule.window.start, rule.window.stop, step) if rule.between else range(0, DAY, step)
    is_overnight, drifts = window[-1] >= DAY, not rule.between and DAY % step
    if counted[1:] or drifts or window.start % MINUTE or (is_overnight and (days or counted)):
        return None
    period = "FREQ={};INTERVAL={};".format(*counted[0]) if counted else "FREQ=DAILY;"
    if counted and "DAY=" not in days:  # or else iCal would take one day from the start
        days += "BYDAY=MO,TU,WE,TH,FR,SA,SU;"
    return "\n&".join(f"{period}{days}{times}" for times in _time_parts(window))


def _day_parts(rule: Simple) -> str | None:
    weekdays, dates = (rule.days.weekdays, rule.days.of_month) if rule.days else (None, None)
    if (rule.days and rule.days.business) or any(abs(date) > DAYS_IN_ANY_MONTH for date in dates or ()):
        return None
    if rule.weeks and rule.weeks.of_month:
        if dates:
            return None
        dates = rule.weeks.month_days
    parts = {"BYMONTH": rule.months and rule.months.of_year, "BYMONTHDAY": dates, "BYDAY": weekdays}
    return "".join(_part(name, values) for name, values in parts.items() if isinstance(values, tuple))


def _time_parts(times: range) -> list[str]:
    """One for each group of hours that have the same minutes."""
    minutes: dict[int, list[int]] = defaultdict(list)
    for time in times:
        minutes[time % DAY // HOUR].append(time % HOUR // MINUTE)
    hours: dict[tuple[int, ...], list[int]] = defaultdict(list)
    for hour, own in minutes.items():
        hours[tuple(own)].append(hour)
    return [_part("BYHOUR", group) + _part("BYMINUTE", own) for own, group in hours.items()]


def _part(name: str, values: Iterable[object]) -> str:
    return f"{name}={','.join(map(str, values))};"
