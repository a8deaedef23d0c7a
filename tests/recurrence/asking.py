"""Short ways for tests to ask about a schedule."""

from datetime import datetime

import pytest

from console.common.errors import Invalid
from console.common.validation import parse
from schedules.recurrence.calendars.business_days import BusinessDays, CalendarDefinition
from schedules.recurrence.definition import Definition
from schedules.recurrence.preview import preview

NOW = "2027-01-04T12:41:16Z"


def ical(expression):
    return {"kind": "ical", "expression": expression}


def cron(expression):
    return {"kind": "cron", "expression": expression}


def simple(**rows):
    return {"kind": "simple", **rows}


def advanced(**fields):
    return {"kind": "advanced", **fields}


def calendar(**fields):
    return BusinessDays(parse(CalendarDefinition, fields))


def define(*rules, **fields):
    return parse(Definition, {"rules": list(rules), **{name.rstrip("_"): value for name, value in fields.items()}})


def shown(*rules, now=NOW, count=3, office=None, started_at=None, **fields):
    definition = define(*rules, **fields, calendar="office" if office else None)
    started_at = started_at and datetime.fromisoformat(started_at)
    return preview(definition, datetime.fromisoformat(now), count, business_days=office, started_at=started_at)


def times(*rules, **fields):
    return [f"{time:%Y-%m-%d %H:%M:%S}".removesuffix(":00") for time in shown(*rules, **fields).times]


def refusal(*rules, **fields):
    with pytest.raises(Invalid) as caught:
        shown(*rules, **fields)
    return caught.value.problems[0]
