import re
from typing import Annotated

from pydantic import AfterValidator

from console.common.validation import Code
from console.flows.fields import FieldName, Kind, setting
from schedules.gallery import payments
from schedules.gallery.base import Data, OptionalText, TableTemplate, TemplateInputs, Text, Topic

ACCOUNT, NUMBER, AMOUNT, PAYEE, LINE = 17, 10, 12, 71, 120  # widths
COLUMNS = [
    {"name": "kind", "width": 1},
    {"name": "account", "width": ACCOUNT, "align": "right", "fill": "0"},
    {"name": "cheque", "width": NUMBER, "align": "right", "fill": "0"},
    {"name": "amount", "width": AMOUNT, "fill": "0", "decimals": 2},
    {"name": "issued", "width": 8},
    {"name": "action", "width": 1},
    {"name": "payee", "width": PAYEE},
]
TOTALS = "{{ checked.count | digits(10) }}{{ sums.first.total | digits(14, decimals=2) }}"
# Some ledgers set a void cheque's amount to zero.
AMOUNT_OF_CHEQUE = '{{ 0 if row.action == "V" and row.amount | number == 0 else row.amount | payable }}'


def _account(text: str) -> str:
    if not re.fullmatch(f"[0-9]{{1,{ACCOUNT}}}", digits := re.sub("[ -]", "", text)):
        raise ValueError(f"An account number has up to {ACCOUNT} digits.")
    return digits


class PositivePay(TableTemplate):
    slug = "positive-pay"
    title = "Positive-pay file"
    summary = "Tells the bank of each new or voided cheque, in a fixed-width file that is signed and encrypted."
    icon = "shield-check"
    topic = Topic.FINANCE
    promise = payments.PROMISE
    previews_file = True

    cheque: FieldName = setting(Kind.FIELD, "Cheque number", "The first file holds every cheque in the table.")
    amount: FieldName = setting(Kind.FIELD, "Amount")
    issued: FieldName = setting(Kind.FIELD, "Date of issue")
    payee: FieldName = setting(Kind.FIELD, "Payee")
    status: payments.Status = None
    void: OptionalText = setting(
        Kind.TEXT, "Status of a void cheque", "Put commas between several.", default="", examples=["voided"]
    )
    account: Annotated[Text, AfterValidator(_account)] = setting(
        Kind.TEXT, "Account number", "The account that the cheques are drawn on."
    )
    bank: payments.Bank
    pgp: Code = setting(Kind.CONNECTION, "Encrypt with", "The bank's key, and yours to sign with.", types=["pgp"])

    def flow(self, inputs: TemplateInputs) -> Data:
        is_void = payments.status_is(self.status, self.void, "void")
        columns = {name: getattr(self, name) for name in ("cheque", "amount", "issued", "payee", "status")}
        fields = {
            "kind": "D",
            "account": self.account,
            "cheque": f"{{{{ row.cheque | required | digits({NUMBER}) }}}}",
            "amount": AMOUNT_OF_CHEQUE,
            "issued": '{{ row.issued | required | date | format("YYYYMMDD") }}',
            "action": "{{ row.action }}",
            "payee": f"{{{{ row.payee | ascii | required | fit({PAYEE}) }}}}",
        }
        account = self.account.zfill(ACCOUNT)
        file = {
            "connection": self.bank,
            "path": f"positive-pay-{payments.FILE_ID}.txt.pgp",
            "pgp": self.pgp,
            "if_empty": "skip",
            "format": "fixed",
            "encoding": "ASCII",
            "columns": COLUMNS,
            "first_line": f'H{account}{{{{ run.started_at | format("YYYYMMDD") | fit({LINE - 1 - ACCOUNT}) }}}}',
            "last_line": f'T{account}{TOTALS}{{{{ "" | fit({LINE - 25 - ACCOUNT}) }}}}',
        }
        return {
            "steps": [
                payments.query("cheques", self.database, inputs.table, **columns),
                *payments.unsent(
                    "cheques", "cheque", action=f'{{{{ "V" if {is_void} else "I" }}}}' if is_void else "I"
                ),
                *payments.checked(fields),
                {"id": "bank_file", "type": "write_file", "from": "checked", **file},
            ]
        }
