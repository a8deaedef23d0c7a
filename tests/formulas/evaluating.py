from datetime import UTC, date, datetime
from types import SimpleNamespace

from console.flows.expressions.business_days import CALENDAR, BusinessCalendar, weekdays
from console.flows.host import RunFacts
from console.flows.records.batches import Objects
from console.flows.templates import Template

NOW = datetime(2027, 1, 31, 9, 30, tzinfo=UTC)
NAMES = {
    "params": {"rate": "1.5"},
    "run": RunFacts(1, 1, NOW, NOW, NOW, NOW, business_date=date(2027, 1, 29)),
    CALENDAR: BusinessCalendar(weekdays),
}


def column(formula, records):
    return Template(f"{{{{{formula} }}}}").column(SimpleNamespace(names=NAMES, row=None), Objects(records))


def value(formula, **record):
    return column(formula, [record])[0]
