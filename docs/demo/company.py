"""The systems that the demo's integrations join: three SQLite files and three folders."""

import sqlite3
from contextlib import closing
from datetime import date, datetime
from pathlib import Path
from random import Random
from typing import Any

CUSTOMERS = ["Alder Timber", "Birch & Bell", "Cedar Foods", "Dune Optics", "Elm Freight", "Müller Bau", "北斗商事"]
LEDGER_ACCOUNTS = {
    "name": "Ledger accounts",
    "columns": [{"name": "Customer"}, {"name": "Account"}, {"name": "Days to pay", "type": "number"}],
    "rows": [
        {"Customer": name, "Account": f"{7 * number:04}", "Days to pay": 30} for number, name in enumerate(CUSTOMERS, 1)
    ],
}
SKUS = [f"TW-{number:04}" for number in range(1, 601)]
ORDERS = "create table orders (id integer primary key, customer text, amount numeric, updated_at timestamp);"
SHOP = "create table stock (sku text primary key, on_hand integer);"
ERP = """
create table stock (sku text primary key, on_hand integer);
create table prices (sku text primary key, price numeric);
create table invoices (number integer primary key, ledger text, amount numeric);
create table timesheets (staff_number integer primary key, hours integer);
"""


class Company:
    def __init__(self, folder: Path) -> None:
        self.folder, self.random = folder, Random(0)
        for name in ("inbox", "outbox", "statements"):
            (folder / name).mkdir(parents=True)
        for name, tables in {"erp": ORDERS + ERP, "warehouse": ORDERS, "shop": SHOP}.items():
            with closing(sqlite3.connect(folder / f"{name}.sqlite3")) as database:
                database.executescript(tables)
        self._put("timesheets", [(1000 + number, self.random.randint(80, 170)) for number in range(214)])
        self._put("invoices", [(number, "AP" if number % 3 else "AR", self._price()) for number in range(1, 91)])
        self._count_stock()

    def connections(self) -> dict[str, dict[str, Any]]:
        databases = {"erp": "ERP", "warehouse": "Data warehouse", "shop": "Web shop"}
        folders = {"inbox": "Suppliers' inbox", "outbox": "Outbox", "statements": "Bank statements"}
        return {
            code: {"type": "database", "name": name, "url": f"sqlite:///{self.folder / code}.sqlite3"}
            for code, name in databases.items()
        } | {code: {"type": "folder", "name": name, "path": str(self.folder / code)} for code, name in folders.items()}

    def trade(self, hour: datetime) -> None:
        """An hour's business, which is brisker by day."""
        count = self.random.randint(40, 180) if 8 <= hour.hour < 18 else self.random.randint(2, 30)
        time = f"{hour:%Y-%m-%d %H:%M:%S}"
        self._put("orders", [(None, self.random.choice(CUSTOMERS), self._price(), time) for _ in range(count)])
        if hour.hour == 3:
            self._count_stock()
            self._receive_prices(hour)

    def receive_statement(self, day: date) -> None:
        lines = [f"{number},{self._price()}" for number in range(3, 91, 6)]
        path = self.folder / "statements" / f"statement-{day}.csv"
        path.write_text("\n".join(["invoice,paid", *lines, ""]))

    def take_away(self, name: str) -> None:
        (self.folder / name).rename(self.folder / f"{name}.away")

    def bring_back(self, name: str) -> None:
        (self.folder / f"{name}.away").rename(self.folder / name)

    def upgrade_shop(self) -> None:
        """It renames a column, and tells nobody."""
        with closing(sqlite3.connect(self.folder / "shop.sqlite3")) as database:
            database.execute("alter table stock rename on_hand to quantity")

    def _count_stock(self) -> None:
        self._put("stock", [(sku, max(0, self.random.randint(-40, 400))) for sku in SKUS])

    def _receive_prices(self, day: datetime) -> None:
        skus = self.random.sample(SKUS, self.random.randint(60, 400))
        unpriced = skus[: self.random.randint(1, 4)]
        lines = [f"{sku};{'on request' if sku in unpriced else self._price()}" for sku in sorted(skus)]
        (self.folder / "inbox" / f"prices-{day:%Y-%m-%d}.csv").write_text("\n".join(["SKU;Price", *lines, ""]))

    def _price(self) -> str:
        return f"{self.random.uniform(4, 900):.2f}"

    def _put(self, table: str, rows: list[tuple[Any, ...]]) -> None:
        with closing(sqlite3.connect(self.folder / "erp.sqlite3")) as database, database:
            database.execute("pragma synchronous = off")
            database.executemany(f"replace into {table} values ({', '.join('?' * len(rows[0]))})", rows)
