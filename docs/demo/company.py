"""The systems that the demo's integrations join: three SQLite files, four folders and two web services."""

import sqlite3
from contextlib import closing
from datetime import date, datetime
from itertools import count
from pathlib import Path
from random import Random
from typing import Any

CUSTOMERS = ["Alder Timber", "Birch & Bell", "Cedar Foods", "Dune Optics", "Elm Freight", "Müller Bau", "Łódź Textiles"]
RATES = {"EUR": "0.8640", "USD": "0.7815", "CHF": "0.9120", "SEK": "0.0765", "GBP": "1.0000"}
TABLES = {
    "ledger_accounts": {
        "name": "Ledger accounts",
        "columns": [{"name": "Customer"}, {"name": "Account"}, {"name": "Days to pay", "type": "number"}],
        "rows": [
            {"Customer": name, "Account": f"{7 * number:04}", "Days to pay": 30}
            for number, name in enumerate(CUSTOMERS, 1)
        ],
    },
    "exchange_rates": {
        "name": "Exchange rates",
        "columns": [{"name": "Currency"}, {"name": "Pounds", "type": "number"}],
        "rows": [{"Currency": currency, "Pounds": rate} for currency, rate in RATES.items()],
    },
}
SUPPLIERS = {  # with the banks' own specimen IBANs
    "Fenster & Söhne": "DE89370400440532013000",
    "Papeterie du Nord": "FR1420041010050500013M02606",
    "Haven Logistiek": "NL91ABNA0417164300",
}
SKUS = [f"TW-{number:04}" for number in range(1, 601)]
ORDERS = "create table orders (id integer primary key, customer text, amount numeric, updated_at timestamp);"
SHOP = "create table stock (sku text primary key, on_hand integer);"
ERP = """
create table stock (sku text primary key, on_hand integer);
create table prices (sku text primary key, price numeric);
create table invoices (number integer primary key, ledger text, amount numeric);
create table timesheets (staff_number integer primary key, hours integer);
create table payments (id integer primary key, payee text, iban text, amount numeric, reference text, status text);
create table claims (number text primary key, staff_number integer, amount numeric, currency text, spent_on date);
create table budgets (cost_centre text primary key, amount numeric);
"""


class Company:
    def __init__(self, folder: Path, partners_url: str) -> None:
        self.folder, self.partners_url, self.random = folder, partners_url, Random(0)
        self._claims = count(100)
        for name in ("inbox", "outbox", "statements", "bank"):
            (folder / name).mkdir(parents=True)
        for name, tables in {"erp": ORDERS + ERP, "warehouse": ORDERS, "shop": SHOP}.items():
            with closing(sqlite3.connect(folder / f"{name}.sqlite3")) as database:
                database.executescript(tables)
        self._put("timesheets", [(1000 + number, self.random.randint(80, 170)) for number in range(214)])
        self._put("invoices", [(number, "AP" if number % 3 else "AR", self._price()) for number in range(1, 91)])
        self._count_stock()

    def connections(self) -> dict[str, dict[str, Any]]:
        databases = {"erp": "ERP", "warehouse": "Data warehouse", "shop": "Web shop"}
        folders = {"inbox": "Suppliers' inbox", "outbox": "Outbox", "statements": "Bank statements", "bank": "Bank"}
        services = {"cards": "Card provider", "chat": "Operations chat"}
        kinds = [
            (databases, lambda code: {"type": "database", "url": f"sqlite:///{self.folder / code}.sqlite3"}),
            (folders, lambda code: {"type": "folder", "path": str(self.folder / code)}),
            (services, lambda code: {"type": "http", "base_url": f"{self.partners_url}/{code}"}),
        ]
        return {code: settings(code) | {"name": name} for names, settings in kinds for code, name in names.items()}

    def trade(self, hour: datetime) -> None:
        """An hour's business, which is brisker by day."""
        orders = self.random.randint(40, 180) if 8 <= hour.hour < 18 else self.random.randint(2, 30)
        time = f"{hour:%Y-%m-%d %H:%M:%S}"
        self._put("orders", [(None, self.random.choice(CUSTOMERS), self._price(), time) for _ in range(orders)])
        if hour.hour == 3:
            self._count_stock()
            self._receive_prices(hour)
            for payee, iban in SUPPLIERS.items():
                self.approve_payment(payee, iban)
            for _ in range(self.random.randint(2, 5)):
                self.claim_expenses(f"EC-{next(self._claims):04}", hour.date())

    def approve_payment(self, payee: str, iban: str) -> None:
        invoice = f"Invoice {self.random.randint(10_000, 99_999)}"
        self._put("payments", [(None, payee, iban, self._price(), invoice, "approved")])

    def claim_expenses(self, number: str, day: date) -> None:
        staff_number, currency = self.random.randint(1000, 1213), self.random.choice(list(RATES))
        self._put("claims", [(number, staff_number, self._price(), currency, day.isoformat())])

    def budget(self) -> bytes:
        centres = ["Sales", "Purchasing", "Warehouse", "Finance", "Workshop"]
        lines = [f"{centre},{self.random.randint(20, 400) * 500}" for centre in centres]
        return "\n".join(["Cost centre,Budget", *lines, ""]).encode()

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
