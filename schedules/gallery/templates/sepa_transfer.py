import re
from typing import Annotated, Literal

from pydantic import AfterValidator

from console.common.validation import Code
from console.flows.errors import RecordError
from console.flows.expressions.filters.payments import iban, sepa_text
from console.flows.fields import FieldName, Kind, setting
from schedules.gallery import payments
from schedules.gallery.base import Data, OptionalText, TableTemplate, TemplateInputs, Text, Topic

MAX_NAME = 70
CHECKED = {
    "id": "{{ row.id | sepa_text | required | fit(35) | trim }}",
    "amount": "{{ row.amount | payable }}",
    "payee": f"{{{{ row.payee | sepa_text | required | left({MAX_NAME}) | trim }}}}",
    "iban": "{{ row.iban | iban }}",
}
REMITTANCE = "{{ row.remittance | sepa_text | fit(140) | trim }}"
TRANSFER = {
    "PmtId": {"EndToEndId": "{{ row.id }}"},
    "Amt": {"InstdAmt": {"@Ccy": "EUR", "#text": "{{ row.amount }}"}},
    "Cdtr": {"Nm": "{{ row.payee }}"},
    "CdtrAcct": {"Id": {"IBAN": "{{ row.iban }}"}},
}
TOTALS = {"NbOfTxs": "{{ checked.count }}", "CtrlSum": "{{ sums.first.total }}"}
TODAY = "{{ run.started_at | date_only }}"  # not the due time, which for a resubmit may be days ago


def _iban(text: str) -> str:
    try:
        return iban(text)
    except RecordError as error:
        raise ValueError(error.message) from None


def _bic(text: str) -> str:
    if not re.fullmatch("|[A-Z]{6}[A-Z2-9][A-NP-Z0-9]([A-Z0-9]{3})?", bic := text.upper().replace(" ", "")):
        raise ValueError("A BIC has 8 or 11 letters and digits, such as BYLADEM1001.")
    return bic


def _name(text: str) -> str:
    if not 0 < len(name := sepa_text(text)) <= MAX_NAME:
        raise ValueError(f"A name has from 1 to {MAX_NAME} letters.")
    return name


class SepaTransfer(TableTemplate):
    slug = "sepa-credit-transfer"
    title = "SEPA credit transfers"
    summary = "Sends each approved payment to the bank once, in a pain.001 file, and sets bad IBANs and amounts aside."
    icon = "arrow-right-left"
    topic = Topic.FINANCE
    promise = payments.PROMISE
    previews_file = True

    id: FieldName = setting(Kind.FIELD, "Payment number", "Each is paid once, so no two payments may ever share one.")
    amount: FieldName = setting(Kind.FIELD, "Amount in euros")
    payee: FieldName = setting(Kind.FIELD, "Payee")
    iban: FieldName = setting(Kind.FIELD, "Payee's IBAN")
    remittance: FieldName | None = setting(Kind.FIELD, "Message to the payee", default=None, labels={"": "None"})
    # It has no default, so that nobody pays a table's whole history by passing over a blank.
    status: FieldName = setting(Kind.FIELD, "Status", "The column that says whether a payment is to be made.")
    approved: Text = setting(
        Kind.TEXT,
        "Status of a payment to be made",
        "The first run pays every row that has it. Put commas between several.",
        examples=["approved"],
    )
    payer: Annotated[Text, AfterValidator(_name)] = setting(Kind.TEXT, "Your company's name")
    payer_iban: Annotated[Text, AfterValidator(_iban)] = setting(Kind.TEXT, "Your IBAN", "The account to pay from.")
    payer_bic: Annotated[OptionalText, AfterValidator(_bic)] = setting(Kind.TEXT, "Your bank's BIC", default="")
    version: Literal["pain.001.001.09", "pain.001.001.03"] = setting(
        Kind.CHOICE,
        "Version",
        "Your bank says which it takes.",
        default="pain.001.001.09",
        labels={"pain.001.001.09": "pain.001.001.09 (2019)", "pain.001.001.03": "pain.001.001.03 (2009)"},
    )
    bank: payments.Bank
    pgp: Code | None = setting(
        Kind.CONNECTION, "Encrypt with", types=["pgp"], default=None, labels={"": "Don't encrypt"}
    )

    def flow(self, inputs: TemplateInputs) -> Data:
        is_approved = payments.status_is(self.status, self.approved, "approved")
        columns = {name: getattr(self, name) for name in ("id", "amount", "payee", "iban", "remittance", "status")}
        fields, transfer = CHECKED, TRANSFER
        if self.remittance:
            fields, transfer = (
                fields | {"remittance": REMITTANCE},
                transfer | {"RmtInf": {"Ustrd": "{{ row.remittance }}"}},
            )
        file = {
            "connection": self.bank,
            "path": f"sepa-{payments.FILE_ID}.xml{'.pgp' if self.pgp else ''}",
            "pgp": self.pgp,
            "if_empty": "skip",
            "root": "Document",
            "namespace": f"urn:iso:std:iso:20022:tech:xsd:{self.version}",
            "record": "CstmrCdtTrfInitn/PmtInf/CdtTrfTxInf",
            "envelope": {"CstmrCdtTrfInitn": self._envelope()},
            "empty_elements": "omit",
        }
        return {
            "steps": [
                payments.query("payments", self.database, inputs.table, **columns),
                {"id": "approved", "type": "filter", "from": "payments", "where": f"{{{{ {is_approved} }}}}"},
                *payments.unsent("approved", "id"),
                *payments.checked(fields),
                {"id": "transfers", "type": "map", "from": "checked", "fields": transfer},
                {"id": "bank_file", "type": "write_file", "from": "transfers", **file},
            ]
        }

    def _envelope(self) -> Data:
        is_2009 = self.version == "pain.001.001.03"
        bank = {"BIC" if is_2009 else "BICFI": self.payer_bic} if self.payer_bic else {"Othr": {"Id": "NOTPROVIDED"}}
        return {
            "GrpHdr": {
                "MsgId": payments.FILE_ID,
                "CreDtTm": '{{ run.started_at | format("YYYY-MM-DDTHH:mm:ssXXX") }}',
                **TOTALS,
                "InitgPty": {"Nm": self.payer},
            },
            "PmtInf": {
                "PmtInfId": payments.FILE_ID,
                "PmtMtd": "TRF",
                **TOTALS,
                "PmtTpInf": {"SvcLvl": {"Cd": "SEPA"}},
                "ReqdExctnDt": TODAY if is_2009 else {"Dt": TODAY},
                "Dbtr": {"Nm": self.payer},
                "DbtrAcct": {"Id": {"IBAN": self.payer_iban}},
                "DbtrAgt": {"FinInstnId": bank},
                "ChrgBr": "SLEV",
            },
        }
