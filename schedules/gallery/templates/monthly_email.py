from dateutil.relativedelta import relativedelta

from console.common.errors import Invalid
from console.common.times import iso
from console.common.validation import Code
from console.connections.catalog import TableDescription
from console.flows.fields import FieldName, Kind, setting
from schedules.gallery.base import Columns, Data, MailServer, Recipients, TableTemplate, TemplateInputs, literal

UNTIL = 'run.event_time | start_of("month", zone=run.time_zone)'
LAST_MONTH = f"({UNTIL} - months(1))"
# Always last month, and also any earlier one whose email never went.
SINCE = f"[params.sentUntil, {LAST_MONTH}] | min"
IN_WORDS = 'format("MMMM YYYY", zone=run.time_zone)'
PERIOD = (
    f'{{{{ params.sentUntil | {IN_WORDS} ~ " to " if params.sentUntil < {LAST_MONTH} else "" }}}}'
    f"{{{{ {LAST_MONTH} | {IN_WORDS} }}}}"
)
MOMENTS = {"since": f"{{{{ {SINCE} }}}}", "until": f"{{{{ {UNTIL} }}}}"}
DAYS = {"first_day": f"{{{{ {SINCE} | date_only(zone=run.time_zone) }}}}", "end_day": f"{{{{ {UNTIL} | date_only }}}}"}


class MonthlyEmail(TableTemplate):
    slug = "monthly-email"
    title = "Email last month's rows"
    summary = "Emails the rows of a table that are dated last month, as an Excel spreadsheet."
    icon = "send"
    when = "Monthly, on the first business day"
    promise = "It is tried five more times, an hour apart. If it never goes, the next email holds that month too."
    time_columns = ("dated_by",)

    dated_by: FieldName = setting(Kind.FIELD, "Date", "The column that says which month a row belongs to.")
    columns: Columns = []
    mail_server: MailServer
    to: Recipients
    calendar: Code | None = setting(
        Kind.CHOICE,
        "Business calendar",
        "It says which days are open.",
        default=None,
        labels={"": "Monday to Friday, with no holidays"},
    )

    def flow(self, inputs: TemplateInputs) -> Data:
        if not inputs.first_due:
            raise Invalid.at("calendar", "That calendar has no business day to come.")
        first_due = inputs.first_due.astimezone(inputs.zone)
        month = first_due + relativedelta(months=-1, day=1, hour=0, minute=0, second=0)
        table = inputs.table
        where, bind = self._condition(table)
        order = table.listed([self.dated_by, *table.primary_key])
        sql = (
            f"select {table.listed(self.columns or table.names)}\nfrom {table.quoted}\nwhere {where}\norder by {order}"
        )
        name = literal(self.table)
        email = {
            "to": literal(self.to),
            "subject": f"{literal(self.name or self.table)}: {PERIOD}",
            "text": f"Rows of {name} for {PERIOD}: {{{{ found.count }}}}.",
            "attach": {"from": "found", "name": f"{name} {PERIOD}.xlsx"},
        }
        sent_until = f"{{{{ [params.sentUntil, {UNTIL}] | max }}}}"
        unsent = "The start of the first month that has not been sent"
        return {
            "parameters": [{"name": "sentUntil", "type": "datetime", "default": iso(month), "description": unsent}],
            "steps": [
                {"id": "found", "type": "sql_query", "connection": self.database, "sql": sql, "bind": bind},
                # Failing for one refused recipient would send the others a copy with every retry.
                {"id": "email", "type": "notify", "connection": self.mail_server, **email, "on_error": "set_aside"},
                {"id": "remember", "type": "assign", "parameter": "sentUntil", "value": sent_until},
            ],
        }

    def schedule(self) -> Data:
        rule = {"kind": "simple", "days": {"business": [1]}, "at": ["08:00"]}
        return {"rules": [rule], "calendar": self.calendar, "retries": 5, "retry_delay_minutes": 60}

    def _condition(self, table: TableDescription) -> tuple[str, Data]:
        """A bare date belongs to its month in every zone, so it is compared with dates and never with moments."""
        column = table.quoted_columns[self.dated_by]
        by_day = f"{column} >= :first_day and {column} < :end_day"
        if table.is_sqlite:  # where any column may hold either, and a time has several spellings
            by_moment = f"datetime({column}) >= :since and datetime({column}) < :until"
            return f"case when length({column}) = 10\n  then {by_day}\n  else {by_moment} end", DAYS | MOMENTS
        if table.kind_of(self.dated_by) == "date":
            return by_day, DAYS
        return f"{column} >= :since and {column} < :until", MOMENTS
