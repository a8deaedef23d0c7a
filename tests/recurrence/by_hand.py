"""A slow, plain reading of the manual on schedules that shares no code with the product: it asks of each minute."""

from calendar import isleap, monthrange
from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from itertools import count, product
from zoneinfo import ZoneInfo

DAY = timedelta(days=1)
MINUTE = timedelta(minutes=1)
CODES = ["MO", "TU", "WE", "TH", "FR", "SA", "SU"]
NUMBER_PARTS = {
    f"BY{name}" for name in ("SECOND", "MINUTE", "HOUR", "MONTHDAY", "YEARDAY", "WEEKNO", "MONTH", "SETPOS")
}


def times_of(schedule, started_at, end, is_open):
    """Every time up to `end`, in UTC."""
    zone = ZoneInfo(schedule["time_zone"])
    start = datetime.fromisoformat(schedule["from"]).replace(tzinfo=zone) if "from" in schedule else started_at
    first, wall = start.astimezone(UTC), start.astimezone(zone).replace(tzinfo=None)
    days = [wall.date() + n * DAY for n in range(-2, (end - first).days + 12)]
    if "until" in schedule:
        end = min(end, datetime.fromisoformat(schedule["until"]).replace(tzinfo=zone).astimezone(UTC))
    found = set()
    for rule in schedule["rules"]:
        if rule["kind"] == "interval":
            own, all_hours = interval(rule, first, zone, days[-1])
        else:
            origin = aligned(rule, schedule, wall) if rule["kind"] == "ical" and "from" not in schedule else wall
            walls, all_hours = KINDS[rule["kind"]](rule, origin, days, is_open)
            own = [(at, instant) for at in walls for instant in place(at, zone, all_hours) or [None]]
            own = ended(rule, own, first, wall, zone)
        for at, instant in own:
            policy = schedule["on_closed_day"]
            if policy == "run" or is_open(at.date()):
                found.add(instant)
            elif policy != "skip" and at >= wall:
                step = DAY if policy == "next" else -DAY
                found.update(
                    place(next(at + n * step for n in count() if is_open((at + n * step).date())), zone, all_hours)
                )
    return sorted(instant for instant in found if instant and first <= instant <= end)


def place(wall, zone, all_hours):
    passes = [wall.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1)]
    if passes[0] > passes[1]:
        return [] if all_hours else passes[:1]
    return sorted(set(passes)) if all_hours else passes[:1]


def ended(rule, own, first, wall, zone):
    parts, last = parts_of(rule) if rule["kind"] == "ical" else {}, None
    if "UNTIL" in parts:
        last = datetime.fromisoformat(parts["UNTIL"])
        last = last.replace(tzinfo=last.tzinfo or zone).astimezone(UTC)
    if "COUNT" in parts:
        counted = sorted({instant for _, instant in own if instant and instant >= first})
        last = min(filter(None, [last, *counted[int(parts["COUNT"]) - 1 :]]), default=None)
    if last is None:
        return own
    last_wall = last.astimezone(zone).replace(tzinfo=None)
    return [(at, instant) for at, instant in own if (instant <= last if instant else at <= last_wall)]


def minutes_of(day, hours=range(24), minutes=range(60)):
    return (datetime.combine(day, time(hour, minute)) for hour in hours for minute in minutes)


def month_length(day):
    return monthrange(day.year, day.month)[1]


def counted_as(position, length, wanted):
    return position in wanted or position - length - 1 in wanted


def months_between(start, day):
    return (day.year - start.year) * 12 + day.month - start.month


def week_start(day, first=0):
    return day - (day.weekday() - first) % 7 * DAY


def is_nth(day, among, positions):
    return any(among[-1 if abs(n) > len(among) else n - 1 if n > 0 else n] == day for n in positions if among)


def once(rule, start, days, is_open):
    return [datetime.fromisoformat(rule["at"]) if "at" in rule else start], False


def simple(rule, start, days, is_open):
    of_days, weeks, months = (rule.get(row, {}) for row in ("days", "weeks", "months"))
    if not of_days and "repeat" not in rule:
        of_days = {"weekdays": [CODES[start.weekday()]]} if weeks else {"of_month": [start.day]} if months else {}

    def chosen(day):
        month = [day.replace(day=n + 1) for n in range(month_length(day))]
        return (
            (day - start.date()).days % of_days.get("every", 1) == 0
            and CODES[day.weekday()] in of_days.get("weekdays", CODES)
            and ("of_month" not in of_days or is_nth(day, month, of_days["of_month"]))
            and ("business" not in of_days or is_nth(day, list(filter(is_open, month)), of_days["business"]))
            and (week_start(day) - week_start(start.date())).days // 7 % weeks.get("every", 1) == 0
            and bool({(day.day + 6) // 7, (day.day - len(month) - 1) // 7} & set(weeks.get("of_month", range(6))))
            and months_between(start, day) % months.get("every", 1) == 0
            and day.month in months.get("of_year", range(13))
        )

    days = list(filter(chosen, days))
    if "repeat" not in rule:
        at = [time.fromisoformat(text) for text in rule.get("at", [])] or [start.time()]
        return [datetime.combine(day, when) for day in days for when in at], len({when.hour for when in at}) == 24
    step = timedelta(**rule["repeat"])
    if "between" not in rule:
        walls = (at.replace(second=start.second) for day in days for at in minutes_of(day))
        all_hours = step <= 60 * MINUTE
        return [at for at in walls if not (at - start) % step and (all_hours or at >= start)], all_hours
    walls = []
    for day in days:
        opens, closes = (datetime.combine(day, time.fromisoformat(text)) for text in rule["between"])
        closes += DAY * (closes < opens)
        walls += [opens + n * step for n in range((closes - opens) // step + 1)]
    return walls, len({at.hour for at in walls}) == 24


def interval(rule, first, zone, last_day):
    step, weekdays = timedelta(**{f"{rule['unit']}s": rule["every"]}), rule.get("weekdays", CODES)
    own, now, due, resting = [], first, None, False
    if CODES[first.astimezone(zone).weekday()] in weekdays:
        due = first + step
    now = now.replace(second=0)
    while (wall := now.astimezone(zone)).date() <= last_day:
        skipped_a_day = (wall.date() - (now - MINUTE).astimezone(zone).date()).days > 1
        resting |= skipped_a_day and now > first and CODES[wall.weekday() - 1] not in weekdays
        if CODES[wall.weekday()] not in weekdays:
            resting = True
        else:
            if resting:
                due, resting = now if due else now + step, False
            if due < now + MINUTE:
                own.append((due.astimezone(zone).replace(tzinfo=None, fold=0), due))
                due += step
        now += MINUTE
    return own, step <= 60 * MINUTE


def fixed_times(rule, start, days, is_open):
    days = [
        day
        for day in days
        if day.month == rule.get("month", day.month)
        and day.day == min(rule.get("day", day.day), month_length(day))
        and CODES[day.weekday()] in rule.get("weekday", CODES)
    ]
    hours = [rule["hour"]] if "hour" in rule else range(24)
    return [at for day in days for at in minutes_of(day, hours, [rule["minute"]])], "hour" not in rule


@cache
def field(text, low, high):
    values = set()
    for item in text.split(","):
        span, _, step = item.partition("/")
        ends = [low, high] if span == "*" else [int(end) for end in span.split("-")]
        values.update(range(ends[0], (high if step and len(ends) == 1 else ends[-1]) + 1, int(step or 1)))
    return values


def advanced(rule, start, days, is_open):
    days = [
        day
        for day in days
        if day.isoweekday() % 7 + 1 in field(rule["days_of_week"], 1, 7)
        and day.day in field(rule["days_of_month"], 1, 31)
        and day.month in field(rule["months"], 1, 12)
        and day.year in field(rule["years"], 1970, 2199)
    ]
    hours = field(rule["hours"], 0, 23)
    return [at for day in days for at in minutes_of(day, hours, field(rule["minutes"], 0, 59))], len(hours) == 24


def cron(rule, start, days, is_open):
    minutes, hours, dates, months, weekdays = rule["expression"].split()
    combine = all if "*" in (dates[0], weekdays[0]) else any
    days = [
        day
        for day in days
        if day.month in field(months, 1, 12)
        and combine([day.day in field(dates, 1, 31), {day.isoweekday(), day.isoweekday() % 7} & field(weekdays, 0, 7)])
    ]
    hours = field(hours, 0, 23)
    return [at for day in days for at in minutes_of(day, hours, field(minutes, 0, 59))], len(hours) == 24


def parts_of(rule):
    return dict(part.split("=") for part in rule["expression"].split(";"))


def aligned(rule, schedule, start):
    def named(rule, part):
        return [int(number) for number in parts_of(rule).get(part, "").split(",") if number]

    def seconds(rule):
        return named(rule, "BYSECOND") or [0] * bool(named(rule, "BYHOUR") or named(rule, "BYMINUTE"))

    parts, hours, minutes = parts_of(rule), named(rule, "BYHOUR"), named(rule, "BYMINUTE")
    if int(parts.get("INTERVAL", 1)) > 1 and {"HOURLY": hours, "MINUTELY": hours or minutes}.get(parts["FREQ"]):
        return start.replace(hour=min(hours, default=0), minute=min(minutes, default=0), second=min(seconds(rule)))
    others = [second for other in schedule["rules"] if other["kind"] == "ical" for second in seconds(other)]
    while others and not seconds(rule) and start.second != min(others):
        start += timedelta(seconds=1)
    return start


def ical(rule, start, days, is_open):
    parts = parts_of(rule)
    freq, step, wkst = parts["FREQ"], int(parts.get("INTERVAL", 1)), CODES.index(parts.get("WKST", "MO"))
    by = {name[2:]: set(map(int, text.split(","))) for name, text in parts.items() if name in NUMBER_PARTS}
    byday = [(int(entry[:-2] or 0), CODES.index(entry[-2:])) for entry in parts.get("BYDAY", "").split(",") if entry]
    in_month = freq == "MONTHLY" or "MONTH" in by
    if "HOUR" in by and freq != "MINUTELY":
        by.setdefault("MINUTE", {0})
    seconds = sorted(by.get("SECOND", {0} if by.keys() & {"HOUR", "MINUTE"} else {start.second}))
    minutes = sorted(by.get("MINUTE", range(60) if freq == "MINUTELY" else [start.minute]))
    hours = sorted(by.get("HOUR", range(24) if freq in ("MINUTELY", "HOURLY") else [start.hour]))
    if not (byday or by.keys() & {"MONTHDAY", "YEARDAY"}):
        if freq == "WEEKLY" or ("WEEKNO" in by and freq in ("MONTHLY", "YEARLY")):
            byday = [(0, start.weekday())]
        elif freq in ("MONTHLY", "YEARLY"):
            by["MONTHDAY"] = {start.day}
            by.setdefault("MONTH", {start.month} if freq == "YEARLY" else range(13))

    def matches(day):
        of_year, of_month = (day.timetuple().tm_yday, 365 + isleap(day.year)), (day.day, month_length(day))
        position, length = of_month if in_month else of_year
        middle = week_start(day, wkst) + 3 * DAY
        week = (middle.timetuple().tm_yday + 6) // 7
        weeks = week + (date(middle.year, 12, 31) - middle).days // 7
        numbers = (0, (position + 6) // 7, (position - length - 1) // 7)
        return (
            day.month in by.get("MONTH", range(13))
            and counted_as(*of_month, by.get("MONTHDAY", range(32)))
            and counted_as(*of_year, by.get("YEARDAY", range(367)))
            and counted_as(week, weeks, by.get("WEEKNO", range(54)))
            and (not byday or any(n in numbers and weekday == day.weekday() for n, weekday in byday))
        )

    period_of = {
        "YEARLY": lambda at: at.year,
        "MONTHLY": lambda at: at.year * 12 + at.month,
        "WEEKLY": lambda at: week_start(at, wkst).toordinal() // 7,
        "DAILY": lambda at: at.toordinal(),
        "HOURLY": lambda at: at.toordinal() * 24 + at.hour,
        "MINUTELY": lambda at: (at.toordinal() * 24 + at.hour) * 60 + at.minute,
    }[freq]
    margin = {"YEARLY": 366, "MONTHLY": 31, "WEEKLY": 7}.get(freq, 0) if "SETPOS" in by else 0
    around = (days[0] + n * DAY for n in range(-margin, len(days) + margin))
    all_hours = len(hours) == 24 and step * {"MINUTELY": 1, "HOURLY": 60}.get(freq, 0) <= 60
    periods = {}
    for day in filter(matches, around):
        for at, second in product(minutes_of(day, hours, minutes), seconds):
            since = period_of(at) - period_of(start)
            if since % step == 0 and (since >= 0 or all_hours or freq not in ("MINUTELY", "HOURLY")):
                periods.setdefault(since, []).append(at.replace(second=second))
    return [
        at
        for period in periods.values()
        for n, at in enumerate(period, start=1)
        if days[0] <= at.date() <= days[-1] and ("SETPOS" not in by or counted_as(n, len(period), by["SETPOS"]))
    ], all_hours


KINDS = {"once": once, "simple": simple, "ical": ical, "calendar": fixed_times, "advanced": advanced, "cron": cron}
