"""petl as it is usually written, with a conversion for each field."""

from datetime import date
from decimal import Decimal

import petl
from order import SOURCE, timed
from upserting import SHAPE, upsert


def numbers(table: petl.Table) -> petl.Table:
    kept = table.convert("quantity", int).selectgt("quantity", 0).convert({"id": int, "account": int})
    return kept.addfield("total", lambda row: str(Decimal(row["price"]) * row["quantity"])).cutout("price")


def text(table: petl.Table) -> petl.Table:
    kept = table.selecteq("status", "active").convert({"name": str.strip, "email": str.lower, "country": str.upper})
    addressed = kept.addfield("address", lambda row: f"{row['street']}, {row['postcode']} {row['city']}")
    return addressed.cut("code", "name", "company", "email", "phone", "address", "country", "note")


def dates(table: petl.Table) -> petl.Table:
    conversions = {
        "id": int,
        "issued": lambda day: date(int(day[6:]), int(day[3:5]), int(day[:2])).isoformat(),
        "paid": lambda day: date.fromisoformat(day).isoformat() if day else None,
        "tax": lambda tax: str(Decimal(tax)) if tax else None,
    }
    kept = table.selectne("status", "void").convert(conversions)
    summed = kept.addfield("gross", lambda row: str(Decimal(row["net"]) + Decimal(row["tax"] or 0)))
    return summed.cut("id", "issued", "paid", "tax", "gross")


petl.config.failonerror = True
with timed():
    upsert({"numbers": numbers, "text": text, "dates": dates}[SHAPE](petl.fromcsv(SOURCE, encoding="utf-8")).data())
