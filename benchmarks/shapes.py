"""Three differently shaped CSV files, each with the filter, map and table that it goes through."""

import csv
from collections.abc import Callable, Iterator, Sequence
from datetime import date, timedelta
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

NAMES = ["Zoë Müller", "José Álvarez", "Ann O'Brien", "Łukasz Żak", "佐藤 花子", "Ольга Иванова", "John Smith"]
CITIES = {"Köln": "de", "São Paulo": "br", "Leeds": "gb", "Kraków": "pl", "東京": "jp", "Lyon": "fr"}
NOTES = ["", "Pays late, but pays", 'Known as "the old firm"', "Ring first; the gate is shut after 18:00"]


class Shape(NamedTuple):
    name: str
    header: str
    row: Callable[[int, Random], Sequence[object]]
    where: str
    fields: dict[str, str]
    columns: str  # of the table, whose first is its key

    @property
    def table(self) -> str:
        return f"create table target ({self.columns})"

    def rows(self, count: int) -> Iterator[Sequence[object]]:
        chance = Random(1)
        return (self.row(number, chance) for number in range(count))

    def write(self, path: Path, count: int) -> None:
        with path.open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file)
            writer.writerow(self.header.split())
            writer.writerows(self.rows(count))

    def steps(self) -> list[dict[str, Any]]:
        fields = {name: f"{{{{ {expression} }}}}" for name, expression in self.fields.items()}
        write = {"connection": "target", "table": "target", "key": list(fields)[:1]}
        return [
            {"id": "read", "type": "read_files", "connection": "inbox", "pattern": f"{self.name}.csv"},
            {"id": "kept", "type": "filter", "from": "read", "where": self.where},
            {"id": "mapped", "type": "map", "from": "kept", "fields": fields},
            {"id": "written", "type": "sql_write", "from": "mapped", **write},
        ]


def _amount(chance: Random) -> str:
    return f"{chance.randrange(10_000)}.{chance.randrange(100):02}"


def _sale(number: int, chance: Random) -> Sequence[object]:
    return number, chance.randrange(100_000), chance.randrange(20), _amount(chance)


def _customer(number: int, chance: Random) -> Sequence[object]:
    name, (city, country) = chance.choice(NAMES), chance.choice(list(CITIES.items()))
    company, street = f"{name.split()[1]} & Partner {number % 977}, Ltd", f"{chance.randrange(200)}, Rue de l'Église"
    code = f"C{number * 2_654_435_761 % 10**8:08}"  # in no order
    return (
        *(code, f" {name} ", company, f"Person.{number}@Example.com", f"+44 113 {number % 9973:04}"),
        *(street, city, f"{chance.randrange(100_000):05}", country, "closed" if number % 10 == 3 else "active"),
        "Moved.\nAsk at the desk." if number % 500 == 499 else chance.choice(NOTES),
        chance.choice(["retail", "trade", "public sector"]),
    )


def _invoice(number: int, chance: Random) -> Sequence[object]:
    issued = date(2020, 1, 1) + timedelta(chance.randrange(2500))
    paid = issued + timedelta(chance.randrange(90)) if chance.random() < 0.7 else ""
    tax, status = _amount(chance) if chance.random() < 0.8 else "", "void" if chance.random() < 0.3 else "posted"
    return number, f"{issued:%d/%m/%Y}", paid, _amount(chance), tax, status


NUMBERS = Shape(
    "numbers",
    "id account quantity price",
    _sale,
    "row.quantity | int > 0",
    {
        "id": "row.id | int",
        "account": "row.account | int",
        "quantity": "row.quantity | int",
        "total": "row.price | number * row.quantity | int",
    },
    "id integer primary key, account integer, quantity integer, total decimal(12, 2)",
)
TEXT = Shape(
    "text",
    "code name company email phone street city postcode country status note segment",
    _customer,
    "row.status == 'active'",
    {
        "code": "row.code",
        "name": "row.name | trim",
        "company": "row.company",
        "email": "row.email | lower",
        "phone": "row.phone",
        "address": "row.street ~ ', ' ~ row.postcode ~ ' ' ~ row.city",
        "country": "row.country | upper",
        "note": "row.note",
    },
    "code varchar(12) primary key, name varchar(60), company varchar(80), email varchar(80), phone varchar(20),"
    " address text, country char(2), note text",
)
DATES = Shape(
    "dates",
    "id issued paid net tax status",
    _invoice,
    "row.status != 'void'",
    {
        "id": "row.id | int",
        "issued": "row.issued | date('DD/MM/YYYY')",
        "paid": "row.paid | date",
        "tax": "row.tax | number",
        "gross": "row.net | number + row.tax | number | default(0)",
    },
    "id integer primary key, issued date, paid date, tax decimal(12, 2), gross decimal(12, 2)",
)
SHAPES = [NUMBERS, TEXT, DATES]
