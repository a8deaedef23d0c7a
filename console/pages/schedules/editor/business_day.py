"""The editor's section for what a schedule waits for, its deadline, and the start of its day."""

import re
import secrets
from collections.abc import Sequence

from django.http import QueryDict

from console.accounts.models import User
from console.connections import grants
from console.connectors import registry
from console.flows.storage.base import SOURCES
from console.integrations import deployments
from console.integrations.models import Deployment
from console.pages.schedules.editor.fields import ChoiceField, TextField, time_of_day
from console.pages.schedules.editor.section_form import Fields, SectionForm
from schedules import wording
from schedules.recurrence.dependencies import GIVE_UP_MINUTES

LENGTHS = (5, 10, 15, 30, 45, 60, 90, *(60 * hours for hours in (2, 3, 4, 6, 8, 12, 18, 24, 48, 72, 168)))
MATCHES = {"latest": "Its latest run due by then", "same_day": "Its runs due on the same day"}
DEADLINES = {"none": "None", "at": "By a time of day", "after_minutes": "Within a set time"}
DATE_FORMATS = {
    "": "no date",
    "YYYY-MM-DD": "2027-01-31",
    "YYYYMMDD": "20270131",
    "DD.MM.YYYY": "31.01.2027",
    "DD-MM-YYYY": "31-01-2027",
    "DDMMYYYY": "31012027",
    "MM-DD-YYYY": "01-31-2027",
    "MMDDYYYY": "01312027",
    "YYMMDD": "270131",
    "YYYY-MM": "2027-01",
    "YYYYMM": "202701",
}
ISO_DATE = "YYYY-MM-DD"
MAX_OPTIONS = 20_000  # on one page. Beyond it, a row that has its integration already offers no other.

_DATED = re.compile(r'([^{]*)\{\{ *run\.business_date *(?:\| *format\("([^"]+)"\) *)?\}\}([^{]*)')


def _lengths(label: str, initial: int) -> ChoiceField:
    return ChoiceField(label, {each: wording.length(each) for each in LENGTHS}, initial, naming=wording.length)


class BusinessDayForm(SectionForm):
    give_up_after_minutes = _lengths("Give up and fail the run after", GIVE_UP_MINUTES)
    deadline_kind = ChoiceField("Deadline", DEADLINES, look="segments")
    deadline_at = time_of_day("Time of the deadline", "07:00")
    deadline_after_minutes = _lengths("Time allowed", 90)
    day_starts_at = TextField(
        "The business day starts at",
        "00:00",
        attrs={"type": "time"},
        help_text="A run that is due earlier has the business date of the day before.",
    )

    def shown(self, opened: Fields) -> Fields:
        values = {name: opened[name] for name in self.base_fields if name in opened}
        for kind, value in opened.get("deadline", {}).items():
            values |= {"deadline_kind": kind, f"deadline_{kind}": value}
        return values

    def document(self) -> Fields:
        """Only what was changed, so that a default is not written into a schedule that left it out."""
        changed = {name: self.typed(name) for name in ("give_up_after_minutes", "day_starts_at") if self._edited(name)}
        if kind := self.typed("deadline_kind"):
            changed["deadline"] = {kind: self.typed(f"deadline_{kind}")} if f"deadline_{kind}" in self.fields else None
        return changed

    def _edited(self, name: str) -> bool:
        return self[name].data is not None and name in self.changed_data


class DependencyForm(SectionForm):
    """One thing that is waited for."""

    kind: str

    @property
    def key(self) -> str:
        return str(self.prefix).removeprefix("wait-")


class AwaitedIntegrationForm(DependencyForm):
    kind = "integration"

    integration = ChoiceField("Integration", {"": "Choose an integration"}, if_blank="Choose an integration.")
    match = ChoiceField("Which of its runs", MATCHES)


class AwaitedFileForm(DependencyForm):
    """A pattern is shown as the text around its business date. One with any other expression is all `pattern`."""

    kind = "file"

    connection = ChoiceField("Connection", {"": "Choose a connection"}, if_blank="Choose a connection.")
    pattern = TextField("File name, up to any date", attrs={"placeholder": "statement-", "spellcheck": "false"})
    date = ChoiceField("Business date, written as", DATE_FORMATS, ISO_DATE)
    ending = TextField("The rest of the name", attrs={"placeholder": ".csv", "spellcheck": "false"})

    def shown(self, opened: Fields) -> Fields:
        if dated := _DATED.fullmatch(opened["pattern"]):
            return opened | {"pattern": dated[1], "date": dated[2] or ISO_DATE, "ending": dated[3]}
        return opened | {"date": ""}

    def entered(self) -> Fields:
        pattern = self.typed("pattern")
        if date := self.typed("date"):
            spelling = "" if date == ISO_DATE else f' | format("{date}")'
            pattern += f"{{{{ run.business_date{spelling} }}}}{self.typed('ending')}"
        return {"connection": self.typed("connection"), "pattern": pattern}


def row(key: str, data: QueryDict | None = None, opened: Fields | None = None) -> DependencyForm:
    """A row's key starts with its kind."""
    form = AwaitedFileForm if key.startswith(AwaitedFileForm.kind) else AwaitedIntegrationForm
    return form(data, opened, f"wait-{key}")


def new_row(kind: str) -> DependencyForm:
    return row(f"{AwaitedFileForm.kind if kind == 'file' else AwaitedIntegrationForm.kind}-new{secrets.token_hex(4)}")


def by_key(wait_for: Sequence[Fields]) -> dict[str, Fields]:
    return {f"{'file' if 'pattern' in each else 'integration'}-{number}": each for number, each in enumerate(wait_for)}


def offer(rows: Sequence[DependencyForm], deployment: Deployment, user: User) -> None:
    """Looks up the lists, which only drawing the rows needs."""
    if awaiting := [each for each in rows if isinstance(each, AwaitedIntegrationForm)]:
        others = deployments.names().exclude(pk=deployment.integration_id)
        names = {code: f"{name} ({code})" for code, name in others}
        for each in awaiting:
            widget = each.fields["integration"].widget
            widget.naming = lambda code: names.get(code, code)
            if not each.opened or len(names) * len(awaiting) <= MAX_OPTIONS:
                widget.options = widget.options | names
    if files := [each for each in rows if isinstance(each, AwaitedFileForm)]:
        usable = {each.code: each.name or each.code for each in grants.usable(user, registry.accepted(SOURCES))}
        for file in files:
            file.fields["connection"].widget.options = file.fields["connection"].widget.options | usable
