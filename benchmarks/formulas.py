"""Formulas beside the expressions that mean the same, on text as a CSV file gives it."""

import random
import time
from types import SimpleNamespace
from typing import Any

from console.flows.expressions.business_days import CALENDAR, BusinessCalendar, weekdays
from console.flows.records.batches import ColumnBatch
from console.flows.records.portions import BATCH_SIZE
from console.flows.templates import Template

RECORDS = 100_000
PAIRS = {
    "ROUND([qty] * [price], 2)": "(row.qty | number * row.price | number) | round(2)",
    "ROUND([price] / 12, 2)": "(row.price | number / 12) | round(2)",
    "[price] / 12": "row.price | number / 12",
    'IF([country] = "DE", "EU", "Other")': '"EU" if row.country | upper == "DE" else "Other"',
    '[name] & " " & [country]': 'row.name ~ " " ~ row.country',
    'AND([price] > 100, [country] <> "FR")': 'row.price | number > 100 and row.country | upper != "FR"',
    "[price] = [qty]": "row.price | number == row.qty | number",
    "UPPER(LEFT([name], 3))": "row.name | left(3) | upper",
    "IFERROR([price] / [qty], 0)": "row.price | number / row.qty | number if row.qty | number else 0",
    "MAX([price] - 100, 0)": "[row.price | number - 100, 0] | max",
    'TEXT([price], "#,##0.00")': 'row.price | number | format_number(2, thousands=",")',
    'TEXT([day] + 30, "dd.mm.yyyy")': '(row.day | date + days(30)) | format("DD.MM.YYYY")',
    "WORKDAY([day], 3)": "row.day | date | add_business_days(3)",
}


def _batch() -> ColumnBatch:
    chance, rows = random.Random(1), range(BATCH_SIZE)
    return ColumnBatch(
        {
            "qty": [str(chance.randrange(10)) for _ in rows],
            "price": [f"{chance.randrange(1, 500_000) / 100:.2f}" for _ in rows],
            "country": [chance.choice(["DE", "FR", "us"]) for _ in rows],
            "name": [f"Supplier {chance.randrange(10_000)}" for _ in rows],
            "day": [f"2027-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}" for _ in rows],
        }
    )


def _microseconds(expression: str, batch: ColumnBatch) -> float:
    """Of processor time, for each record."""
    context: Any = SimpleNamespace(names={CALENDAR: BusinessCalendar(weekdays)}, row=None)
    template, turns, began = Template(f"{{{{ {expression} }}}}"), RECORDS // len(batch), time.process_time()
    for _ in range(turns):
        template.column(context, batch)
    return (time.process_time() - began) / (turns * len(batch)) * 10**6


if __name__ == "__main__":
    print(f"{'µs for each record':<42}Formula  Expression")
    for formula, expression in PAIRS.items():
        print(f"{formula:<42}{_microseconds(f'={formula}', _batch()):7.2f}{_microseconds(expression, _batch()):12.2f}")
