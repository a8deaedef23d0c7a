from typing import Literal

from console.common.validation import Code, Name
from console.flows.fields import FieldName, Kind, setting
from console.flows.storage.base import STORAGE
from schedules.gallery import base
from schedules.gallery.base import Data, GalleryTemplate, MailServer, Recipients, TableTemplate, TemplateInputs, Text

DATE_FORMATS = {"iso": "date", "day_first": 'date("D/M/YYYY")', "month_first": 'date("M/D/YYYY")'}
REFERENCE = ("text", "trim", "upper")
# Days on which the bank had no line would otherwise be in no statement's period, and their entries never be missed.
SINCE = "[period.first.first_day, params.nextDay | date] | compact | min"
END = "period.first.last_day + days(1)"
PERIOD = f"{{{{ {SINCE} }}}} to {{{{ period.first.last_day }}}}"
COUNTS = "{{ paired.unmatched.count }} only at the bank, {{ paired.unused.count }} only in the ledger"


class _StatementBlanks(GalleryTemplate):
    """A class of its own, so that these blanks come before the database's."""

    source: Code = setting(Kind.CONNECTION, "Read statements from", "Where the files are.", types=[STORAGE])
    pattern: Text = setting(
        Kind.TEXT, "Files", "CSV files or workbooks, of one account.", default="*.csv", picker="files"
    )
    bank_date: Text = setting(Kind.TEXT, "Heading of the statement's dates", default="Date")
    bank_reference: Text = setting(Kind.TEXT, "Heading of its references", default="Reference")
    bank_amount: Text = setting(Kind.TEXT, "Heading of its amounts", default="Amount")
    dates: Literal["iso", "day_first", "month_first"] = setting(
        Kind.CHOICE,
        "Its dates look like",
        default="iso",
        labels={"iso": "2027-01-31, 31.01.2027 or 31 Jan 2027", "day_first": "31/01/2027", "month_first": "01/31/2027"},
    )
    decimal: Literal[".", ","] = setting(
        Kind.CHOICE, "Its amounts look like", default=".", labels={".": "1,234.50", ",": "1.234,50"}
    )


class BankReconciliation(TableTemplate, _StatementBlanks):
    slug = "bank-reconciliation"
    title = "Bank reconciliation"
    summary = "Pairs a statement's lines with the ledger's entries, and emails what is left on each side as a workbook."
    icon = "git-compare-arrows"
    topic = base.Topic.FINANCE
    promise = "The statements stay where they are, and the next run reconciles them."
    time_columns = ("date",)

    table: Name = setting(Kind.TABLE, "Ledger", "A table or view of that account's entries.")
    date: FieldName = setting(Kind.FIELD, "Date of an entry")
    reference: FieldName = setting(Kind.FIELD, "Reference", "A pair has the same reference and the same amount.")
    amount: FieldName = setting(Kind.FIELD, "Amount", "With the sign that it has on the statement.")
    mail_server: MailServer
    to: Recipients

    def flow(self, inputs: TemplateInputs) -> Data:
        table = inputs.table
        day = table.quoted_columns[self.date]
        columns = base.named_columns(table, booked=self.date, reference=self.reference, amount=self.amount)
        query = {
            "connection": self.database,
            "sql": f"select {columns}\nfrom {table.quoted}\nwhere {day} >= :first_day and {day} < :end_day\norder by 1",
            "bind": {"first_day": f"{{{{ {SINCE} }}}}", "end_day": f"{{{{ {END} }}}}"},
        }
        line = {
            "Date": base.field_of_row(self.bank_date, "required", DATE_FORMATS[self.dates], "date_only"),
            "Reference": base.field_of_row(self.bank_reference, *REFERENCE),
            "Amount": base.field_of_row(self.bank_amount, "required", f'number(decimal="{self.decimal}")'),
            "File": "{{ origin.file }}",
            "Line": "{{ origin.line }}",
        }
        entry = {
            "Date": base.field_of_row("booked", "date", "date_only"),
            "Reference": base.field_of_row("reference", *REFERENCE),
            "Amount": base.field_of_row("amount", "number"),
        }
        files = {"connection": self.source, "pattern": base.literal(self.pattern), "after": "archive"}
        days = {"first_day": "min(Date)", "last_day": "max(Date)"}
        pairing = {"in": "ledger", "match": {"Reference": "Reference", "Amount": "Amount"}, "once": True}
        sheets = [
            {"name": "Only at the bank", "from": "paired.unmatched"},
            {"name": "Only in the ledger", "from": "paired.unused"},
        ]
        email = {
            "connection": self.mail_server,
            "to": base.literal(self.to),
            "subject": f"{base.literal(self.name or self.title)}: {COUNTS}",
            "text": f"From {PERIOD}: {{{{ paired.count }}}} paired, {COUNTS}.",
            "attach": [{"name": f"Reconciliation {PERIOD}.xlsx", "sheets": sheets}],
            "on_error": "set_aside",  # failing for one refused recipient would hold up every later statement
        }
        next_day = f"{{{{ [{END}, params.nextDay | date] | compact | max | text }}}}"
        return {
            "parameters": [{"name": "nextDay", "type": "text", "description": "The first day that is not reconciled"}],
            "steps": [
                {"id": "files", "type": "read_files", **files},
                base.stop_if("no_statement", "files.count == 0", text="There is no statement to reconcile."),
                {"id": "statement", "type": "map", "from": "files", "fields": line},
                {"id": "period", "type": "summarize", "from": "statement", "totals": days},
                {"id": "entries", "type": "sql_query", **query},
                {"id": "ledger", "type": "map", "from": "entries", "fields": entry},
                {"id": "paired", "type": "lookup", "from": "statement", **pairing, "if_missing": "drop"},
                {"id": "email", "type": "notify", **email},
                {"id": "remember", "type": "assign", "parameter": "nextDay", "value": next_day, "allow_future": True},
            ],
        }
