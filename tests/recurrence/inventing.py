"""Random rules of every kind, leaning towards the small hours, when clocks change, and the ends of months."""

from datetime import timedelta

from tests.recurrence.by_hand import CODES

HOURS = [0, 0, 1, 1, 2, 2, 3, 4, 12, 22, 23, 23]
MINUTES = [0, 0, 10, 15, 30, 30, 45, 59]
DATES = [1, 2, 7, 15, 25, 26, 27, 28, 29, 30, 31, -1, -2, -30]


def some(random, values, most=3):
    return sorted(set(random.choices(values, k=random.randint(1, most))))


def listed(random, values, most=3):
    return ",".join(map(str, some(random, values, most)))


def clock_time(random):
    return f"{random.choice(HOURS):02}:{random.choice(MINUTES):02}"


def simple(random, start, dense):
    rule = {"kind": "simple"}
    style = random.choice(["repeat", "between", "at", "start"] if dense else ["between", "at", "start"])
    if style in ("repeat", "between"):
        steps = [10, 25, 45, 60, 65, 90, 120, 720, 1440, 1450, 3000] if dense else [300, 700]
        rule["repeat"] = {"minutes": random.choice(steps)}
    if style == "between":
        rule["between"] = [clock_time(random), clock_time(random)]
    if style == "at":
        rule["at"] = [clock_time(random) for _ in range(random.randint(1, 3))]
    rows = {
        "days": [
            {"every": random.randint(1, 4)},
            {"weekdays": some(random, CODES, 7)},
            {"of_month": some(random, DATES, 6)},
            {"business": some(random, [1, 2, 3, 20, 23, -1, -2], 4)},
        ],
        "weeks": [{"every": random.randint(1, 3)}, {"of_month": some(random, [1, 2, 4, 5, -1, -2])}],
        "months": [{"every": random.randint(1, 5)}, {"of_year": [start.month, *some(random, range(1, 13))]}],
    }
    return rule | {name: random.choice(row) for name, row in rows.items() if random.random() < 0.35}


def ical(random, start, dense):
    freq = random.choice(["MINUTELY", "HOURLY", "DAILY"] if dense else ["DAILY", "WEEKLY", "MONTHLY", "YEARLY"])
    steps = {"MINUTELY": [1, 7, 30, 45, 61, 90, 1441], "HOURLY": [1, 2, 5, 24, 25]}.get(freq, [1, 2, 3])
    until = start + timedelta(hours=random.randint(1, 100 if dense else 9000))
    parts = {
        "INTERVAL": random.choice(steps),
        "BYHOUR": listed(random, HOURS),
        "BYMINUTE": listed(random, MINUTES),
        "BYSECOND": listed(random, [0, 20, 59], 2),
        "BYDAY": listed(random, CODES, 7),
        "BYMONTH": f"{start.month},{listed(random, range(1, 13), 8)}",
        "BYSETPOS": listed(random, [1, 2, 3, -1, -2, 9]),
        "WKST": random.choice(CODES),
    }
    rare = {"BYMONTHDAY": listed(random, DATES, 8)}
    if freq == "YEARLY" or random.random() < 0.3:
        rare["BYYEARDAY"] = f"{start:%j},{listed(random, [1, 2, 60, 365, 366, -1, -366], 5)}"
    if random.random() < (0.5 if freq == "YEARLY" else 0.2):
        parts["BYWEEKNO"] = f"{start:%V},{listed(random, [1, 2, 20, 52, 53, -1, -52, -53], 5)}"
    if freq in ("MONTHLY", "YEARLY") and random.random() < 0.6:
        parts["BYDAY"] = listed(random, [f"{n}{code}" for n in ("", 1, 2, 5, -1, -5) for code in CODES])
    if random.random() < 0.6:
        parts["COUNT"] = random.choice([1, 3, 10, 40, 300])
    if random.random() < 0.6:
        parts["UNTIL"] = f"{until:%Y%m%dT%H%M%S}{random.choice(['', 'Z'])}"
    kept = [(name, value) for name, value in parts.items() if random.random() < (0.3 if name[0] == "B" else 0.55)]
    kept += [(name, value) for name, value in rare.items() if random.random() < 0.2]
    return {"kind": "ical", "expression": ";".join(f"{name}={value}" for name, value in [("FREQ", freq), *kept])}


def interval(random, start, dense):
    unit = random.choice(["minute", "hour"])
    rule = {"kind": "interval", "unit": unit, "every": random.choice([1, 7, 10, 24, 25, 45, 90])}
    return rule | random.choice([{}, {"weekdays": some(random, CODES, 9)}])


def fixed_times(random, start, dense):
    hour, day = {"hour": random.choice(HOURS)}, {"day": random.choice([1, 29, 30, 31, start.day])}
    periods = {"hour": {}, "day": hour} if dense else {"day": hour, "month": hour | day}
    periods |= {"week": hour | {"weekday": random.choice(CODES)}}
    periods |= {} if dense else {"year": hour | day | {"month": random.choice([2, start.month])}}
    every = random.choice(list(periods))
    return {"kind": "calendar", "every": every, "minute": random.choice(MINUTES), **periods[every]}


def fields(random, dense):
    return {
        "minutes": random.choice([listed(random, MINUTES), *(["*", "*/45", "5/20", "10-40/7"] if dense else [])]),
        "hours": random.choice([listed(random, HOURS), *(["*", "*/2", "0-3", "0-23"] if dense else [])]),
        "days_of_month": random.choice(["*", "*", "*", "*/2", "25-31", "1,31", "3-30/3"]),
        "months": random.choice(["*", "*", "*", "2-11", "*/3"]),
    }


def advanced(random, start, dense):
    weekdays = random.choice(["*", "*", "1-5", "2-6", "1,7", "*/2"])
    years = random.choice(["*", "*", str(start.year), f"{start.year}-2199/2"])
    return {"kind": "advanced", **fields(random, dense), "days_of_week": weekdays, "years": years}


def cron(random, start, dense):
    weekdays = random.choice(["*", "*", "0", "7", "1-5", "*/2", "5-7", "0-6", "1/2"])
    return {"kind": "cron", "expression": " ".join([*fields(random, dense).values(), weekdays])}


def once(random, start, dense):
    return {"kind": "once"}
