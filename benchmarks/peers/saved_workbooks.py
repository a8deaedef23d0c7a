"""Saves a workbook as Excel does, with shared texts and styles: `SHAPE ROWS PATH`."""

import random
import sys
from datetime import date, datetime, timedelta

from xlsxwriter import Workbook

shape, count, path = sys.argv[1:]
pick = random.Random(1)
MONEY, DAY = "#,##0.00", "dd/mm/yyyy"
# By column: its number format, and its value in row n.
SHAPES = {
    "orders": {
        "id": ("", lambda n: n),
        "customer": ("", lambda n: f"Customer {pick.randrange(int(count) // 3)} & Sons"),
        "price": (MONEY, lambda n: pick.randrange(10**6) / 100),
        "quantity": ("", lambda n: pick.randint(1, 9)),
        "placed": (DAY, lambda n: date(2024, 1, 1) + timedelta(pick.randrange(1000))),
        "status": ("", lambda n: pick.choice(["open", "paid", "cancelled"])),
    },
    "payroll": {
        "employee": ("0000000", lambda n: n),
        "name": ("", lambda n: f"Zoë Lee {n}"),
        **{f"unit {at}": ("", lambda n: f"Unit {pick.randrange(40)}") for at in range(6)},
        "hired": (DAY, lambda n: date(2000, 1, 1) + timedelta(pick.randrange(9000))),
        "changed": (f"{DAY} hh:mm", lambda n: datetime(2026, 1, 1) + timedelta(minutes=pick.randrange(500_000))),
        **{f"pay {at}": (MONEY, lambda n: pick.randrange(10**6) / 100) for at in range(4)},
        **{f"extra {at}": (MONEY, lambda n: pick.choice([None, None, pick.randrange(500)])) for at in range(6)},
        "note": ("", lambda n: None if n % 20 else f"Checked in week {n % 52}"),
        "active": ("", lambda n: bool(n % 7)),
        "taxed": (MONEY, lambda n: (f"=K{n + 1}*0.3", pick.randrange(10**6) / 100 * 0.3)),
    },
}

with Workbook(path) as workbook:
    sheet, columns = workbook.add_worksheet(), SHAPES[shape]
    sheet.write_row(0, 0, columns, workbook.add_format({"bold": True}))
    for at, (code, value_in) in enumerate(columns.values()):
        bands = [workbook.add_format({"num_format": code, "bg_color": colour}) for colour in ("white", "silver")]
        for n in range(1, int(count) + 1):
            style = bands[n % 2] if shape == "payroll" else bands[0] if code else None
            if isinstance(value := value_in(n), tuple):
                sheet.write_formula(n, at, value[0], style, value[1])
            else:
                sheet.write(n, at, value, style)
