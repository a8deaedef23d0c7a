"""What happened in the demo's past. People act through the API, so all of it is in the audit trail."""

import secrets
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
from unittest.mock import patch

import yaml
from django.contrib.auth.hashers import make_password
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from console.accounts import users
from console.accounts.models import User
from console.accounts.roles import Role
from docs.demo import clockwork, month_end, partners
from docs.demo.company import TABLES, Company
from tests.support.clients import Api

HOUR = timedelta(hours=1)
ACCOUNTS = {role.name.lower(): role for role in Role}
PURPOSE = "Filling the demo"
CALENDAR = {"name": "London office", "country": "GB", "subdivision": "ENG"}
GRANTED = {"granted_to": {"roles": [Role.DEVELOPER, Role.USER]}}
SEPA = {
    "code": "SUPPLIER_PAYMENTS",
    "name": "Supplier payments to the bank",
    "database": "erp",
    "table": "payments",
    **{column: column for column in ("id", "amount", "payee", "iban", "status")},
    "remittance": "reference",
    "approved": "approved",
    "payer": "Example Trading Ltd",
    "payer_iban": "GB29NWBK60161331926819",
    "bank": "bank",
}
PAYMENT_RUN = {
    "name": "Before the bank's cut-off",
    "time_zone": "Europe/London",
    "rules": [{"kind": "simple", "days": {"every": 1}, "at": ["14:00"]}],
}
# By how many hours before the end a bank statement comes: how many hours that is after its run was due.
STATEMENTS = {119: 2, 93: 4, 69: 4, 47: 2, 23: 2}


def tell(company: Company, days: int) -> dict[str, str]:
    """Fills the installation up to the present, and returns each account's password."""
    now = timezone.now()
    end = now.replace(minute=0, second=0, microsecond=0)
    with clockwork.starting_at(end - timedelta(days=days)) as engine:
        story = Story(company, engine)
        story.set_up(end, days)
        for hours_left in range(days * 24 - 1, -1, -1):
            story.pass_hour(end - hours_left * HOUR, hours_left)
        engine.run_to(now)
    return story.passwords


class Story:
    def __init__(self, company: Company, engine: clockwork.Clockwork) -> None:
        self.company, self.engine = company, engine
        self.passwords = dict.fromkeys(ACCOUNTS, secrets.token_urlsafe(9))
        self.is_down = False
        # By how many hours before the end. The last two days have one of each kind.
        self.incidents: dict[int, Callable[[], object]] = {
            400: self.brief_fault,
            330: lambda: self.user.patch("/integrations/REORDER/parameters", {"threshold": 40}),
            260: self.outage_begins,
            255: self.outage_ends,
            170: self.brief_fault,
            120: self.second_version,
            94: self.release_ledger,
            46: lambda: self.user.post("/integrations/PAYROLL/runs", {"mode": "adhoc"}),
            45: lambda: self.company.approve_payment("Haven Logistiek", "NL91ABNA0417164030"),
            44: lambda: self.admin.patch("/users/contractor", {"locked": True}),
            40: self.outage_begins,
            36: self.outage_ends,
            30: lambda: self.user.post("/integrations/REORDER/schedule/pause", {"reason": "Stocktaking"}),
            28: self.guard_payroll,
            27: lambda: self.company.claim_expenses(partners.UNLUCKY_CLAIM, timezone.now().date()),
            26: self.settle_prices,
            20: lambda: self.user.post("/integrations/ORDERS/schedule/pause", {"reason": "Warehouse upgrade"}),
            17: lambda: self.user.post("/integrations/ORDERS/schedule/resume"),
            14: self.company.upgrade_shop,
            6: self.brief_fault,
            4: self.upload_budget,
            2: self.propose_overtime,
        }

    @patch("console.accounts.users.make_password", cache(make_password))  # they share a password, and hashing is slow
    def add_people(self) -> None:
        first = {"username": "administrator", "roles": [Role.ADMINISTRATOR]}
        self.admin = Api(users.add(users.NewUser(**first, password=self.passwords["administrator"]), by=None), PURPOSE)
        for name, role in ACCOUNTS.items():
            if role != Role.ADMINISTRATOR:
                self.admin.post("/users", {"username": name, "roles": [role], "password": self.passwords[name]})
        self.admin.post("/users", {"username": "contractor", "roles": [Role.DEVELOPER]})
        self.admin.post("/users", {"username": "finance-feeds", "roles": [Role.USER], "service": True})
        self.developer, self.user, self.approver = (
            Api(User.objects.get(username=name), PURPOSE) for name in ("developer", "user", "approver")
        )

    def set_up(self, end: datetime, days: int) -> None:
        self.add_people()
        for code, connection in self.company.connections().items():
            self.admin.put(f"/connections/{code}", connection | GRANTED)
        self.developer.post("/alert-rules", {"name": "Tell operations", "connection": "chat"})
        self.developer.put("/calendars/london", CALENDAR)
        for code, table in TABLES.items():
            self.user.put(f"/tables/{code}", table | GRANTED)
        self.user.post("/tables/ledger_accounts/rows", {"rows": [{"Customer": "Elm Freight", "Days to pay": 60}]})
        for entry in yaml.safe_load(Path(__file__).with_name("integrations.yaml").read_bytes()):
            self.add_integration(**entry)
        self.developer.post("/integrations/BUDGET/activate", {"notes": "The first version", "tracing": "payloads"})
        self.developer.post("/templates/sepa-credit-transfer/use", SEPA)
        self.add_integration(self.developer.get(f"/integrations/{SEPA['code']}"), ["Finance"], PAYMENT_RUN)
        for file, schedule, length in month_end.integrations(end, days):
            self.add_integration(file, month_end.LABELS, schedule)
            self.engine.lengths[file["code"]] = length

    def add_integration(self, file: dict[str, object], labels: list[str], schedule: object = None) -> None:
        path = f"/integrations/{file['code']}"
        self.developer.put(path, file)
        self.developer.put(f"{path}/labels", {"labels": labels})
        if schedule:
            self.developer.post(f"{path}/activate", {"notes": "The first version", "tracing": "payloads"})
            self.user.put(f"{path}/schedule", schedule)
            run_as = "finance-feeds" if "Finance" in labels else "contractor" if "TOP" in path else "user"
            self.admin.post(f"{path}/schedule/start", {"run_as": run_as})

    def pass_hour(self, hour: datetime, hours_left: int) -> None:
        (self.engine.jump_to if self.is_down else self.engine.run_to)(hour)
        self.company.trade(hour)
        if hour.hour == 0 and not self.is_down:
            self.engine.seal()
        if hours_late := STATEMENTS.get(hours_left):
            self.company.receive_statement((hour - hours_late * HOUR).date())
            self.engine.notice_files()
        if incident := self.incidents.get(hours_left):
            incident()

    def brief_fault(self) -> None:
        """The warehouse is away when the orders are due, and back for the retry."""
        self.company.take_away("warehouse.sqlite3")
        self.engine.run_to(timezone.now() + timedelta(minutes=6))
        self.company.bring_back("warehouse.sqlite3")
        self.engine.turn(timezone.now() + timedelta(minutes=5))

    def settle_prices(self) -> None:
        """A buyer gets a price for one line that had none, and gives up on the rest. Later ones stay open."""
        ids = [item["id"] for item in self.user.every("/failed-records?state=open&integration=PRICE_LISTS")]
        if ids:
            self.user.patch(f"/failed-records/{ids[0]}", {"record": {"Price": "129.00"}})
            self.user.post("/failed-records/retry", {"ids": ids[:1]})
        if ids[1:]:
            self.user.post("/failed-records/dismiss", {"ids": ids[1:], "reason": "We no longer buy these."})

    def upload_budget(self) -> None:
        file = SimpleUploadedFile("Budget, second draft.csv", self.company.budget())
        self.user.post_form("/integrations/BUDGET/runs", {"budget": file, "mode": "adhoc"})

    def guard_payroll(self) -> None:
        """Payroll is moving to a runtime of its own, where each change needs a second person."""
        self.admin.put("/runtimes/payroll", {"name": "Payroll", "time_zone": "Europe/London"})
        for code in ("erp", "outbox"):
            self.admin.put(f"/connections/{code}?runtime=payroll", self.company.connections()[code])
        self.admin.put("/runtimes/payroll", {"needs_approval": True})
        change = self.propose_payroll("Moves the payroll feed to its own runtime", "CHG-1042")
        self.approver.post(f"/changes/{change}/approve", {"comment": "The file is the same as last month's."})

    def propose_overtime(self) -> None:
        file = self.developer.get("/integrations/PAYROLL")
        file["steps"][0]["sql"] = "select staff_number, hours, max(hours - 160, 0) as overtime from timesheets"
        self.developer.put("/integrations/PAYROLL", file)
        self.propose_payroll("The bureau wants overtime in a column of its own", "CHG-1057")

    def propose_payroll(self, notes: str, ticket: str) -> int:
        path = f"/integrations/PAYROLL/activate?runtime=payroll&ticket={ticket}"
        return int(self.developer.post(path, {"notes": notes})["change"]["id"])

    def release_ledger(self) -> None:
        """The bank's statement is late. It is again the next day, when nobody steps in and the deadline is missed."""
        for run in self.user.get("/runs?integration=POST_LEDGER&status=waiting")["items"]:
            self.user.post(f"/runs/{run['id']}/release", {"reason": "The bank has confirmed the balance by phone."})

    def outage_begins(self) -> None:
        self.is_down = True

    def outage_ends(self) -> None:
        self.is_down = False

    def second_version(self) -> None:
        file = self.developer.get("/integrations/ORDERS")
        file["steps"][0]["bind"]["since"] = "{{ params.lastRunTime - minutes(15) }}"
        self.developer.put("/integrations/ORDERS", file)
        self.developer.post("/integrations/ORDERS/activate", {"notes": "Looks further back, for orders saved late"})
