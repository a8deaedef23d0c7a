"""The whole of the editor's form: a definition in, and a definition or its faults out."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import NamedTuple, Self

from django import forms
from django.core.exceptions import BadRequest
from django.http import QueryDict
from django.utils import timezone

from console.common.errors import Invalid, Problem
from console.common.times import offered_zones
from console.common.validation import parse
from console.pages.schedules.editor import business_day
from console.pages.schedules.editor.fields import ChoiceField, TextAreaField, TextField, moment, number
from console.pages.schedules.editor.rules import RuleCard
from console.pages.schedules.editor.section_form import Fields, SectionForm
from console.pages.schedules.editor.simple_to_ical import as_ical
from console.pages.shared.forms import described
from console.runtimes import Runtime
from schedules import wording
from schedules.models import Calendar
from schedules.recurrence.definition import RUNTIME, Definition
from schedules.recurrence.dependencies import MAX_DEPENDENCIES
from schedules.recurrence.rules.base import MAX_RULES, TOO_MANY

TIME_LIMITS = (1, 2, 5, 10, 15, 20, 30, 45, *(60 * hours for hours in (1, 2, 3, 4, 6, 8, 12, 24, 48, 72, 168)))
TOO_MANY_DEPENDENCIES = f"A schedule can wait for at most {MAX_DEPENDENCIES} things."
ENDS = ("from", "until")


def _default(name: str) -> str:
    return str(Definition.model_fields[name].default)


def _policy(label: str, options: dict[str, tuple[str, str]]) -> ChoiceField:
    return ChoiceField(label, dict(described(value, *words) for value, words in options.items()), look="options")


def zones() -> dict[str, str]:
    """People with one runtime never see the word."""
    names = [RUNTIME] if Runtime.objects.count() > 1 else []
    return {name: wording.zone(name) for name in (*names, *offered_zones())}


def calendars() -> dict[str, str]:
    return dict(Calendar.objects.order_by("name").values_list("code", "name"))


class ScheduleSettingsForm(SectionForm):
    """All that a definition says apart from its rules and its business day."""

    name = TextField("Schedule name")
    description = TextAreaField("Description", attrs={"rows": 2})
    run_on_start = forms.BooleanField(label="Also run when first switched on", required=False)

    from_date = moment("Start date")
    from_choice = ChoiceField("From", {"open": wording.FROM_START, "date": "Modify start date"}, look="options")
    until_date = moment("Expiry date")
    until_choice = ChoiceField("Until", {"open": wording.NO_END, "date": "Choose expiry date"}, look="options")
    time_zone = ChoiceField(
        "Time zone", {"UTC": "UTC"}, naming=wording.zone, help_text="For every date and time in the schedule."
    )

    calendar = ChoiceField("Business calendar", {"": wording.NO_CALENDAR})
    on_closed_day = ChoiceField("When a run falls on a closed day", wording.ON_CLOSED_DAY)

    overlap = _policy("If the last run is still going", wording.OVERLAP)
    missed = _policy("If times are missed while Tickwell is down", wording.MISSED)
    retries = ChoiceField("If a run fails or is interrupted", wording.RETRIES)
    retry_delay_minutes = number("Minutes before each new try", _default("retry_delay_minutes"))
    time_limit_minutes = ChoiceField(
        "Stop a run that takes longer than",
        {minutes: wording.length(minutes) for minutes in TIME_LIMITS},
        _default("time_limit_minutes"),
        naming=wording.length,
    )

    def offer(self, name: str) -> Self:
        """Looks up the lists and suggestions, which only drawing the form needs."""
        self.fields["calendar"].widget.options = {"": wording.NO_CALENDAR} | calendars()
        self.fields["time_zone"].widget.options = zones()
        self.fields["time_zone"].initial = timezone.get_current_timezone_name()
        self.fields["name"].widget.attrs["placeholder"] = name
        tomorrow = timezone.localdate() + timedelta(days=1)
        self.fields["from_date"].initial = f"{tomorrow}T00:00:00"  # so that choosing only a date includes all of it
        self.fields["until_date"].initial = f"{tomorrow + timedelta(days=31):%Y}-12-31T23:59:59"
        return self

    def shown(self, opened: Fields) -> Fields:
        values = dict(opened)
        for end in opened.keys() & ENDS:
            values |= {f"{end}_choice": "date", f"{end}_date": opened[end]}
        return values

    def document(self) -> Fields:
        """A field that was left alone, or is out of sight, keeps what it was opened with."""
        edited = {name for name in self.fields if not self.opened or name in self.changed_data}
        edited -= {"retry_delay_minutes"} if self.typed("retries") == "0" else set()
        typed = {name: self.typed(name) for name in self.fields if name in edited and not name.startswith(ENDS)}
        ends = {end: self.typed(f"{end}_date") if self.typed(f"{end}_choice") == "date" else None for end in ENDS}
        return (self.opened or {}) | typed | ends


class OpenedWithForm(forms.Form):
    """What the editor was opened with."""

    opened = forms.JSONField(required=False, widget=forms.HiddenInput)
    version = forms.CharField(widget=forms.HiddenInput)


class FormProblem(NamedTuple):
    """A problem, with the name of the control that shows it and the words that lead a person there."""

    control: str
    place: str
    message: str
    as_ical: str | None = None  # an expression to switch to, which does what the rule may not


class Editor:
    def __init__(self, opened: Definition | None, version: str, data: QueryDict | None = None) -> None:
        document = opened.model_dump(mode="json", exclude_none=True) if opened else {}
        rules = {str(number): rule for number, rule in enumerate(document.get("rules", [{"kind": "once"}]))}
        keys = list(rules) if data is None else data.getlist("rule")
        if len(keys) > MAX_RULES:
            raise Invalid(TOO_MANY)
        awaited = business_day.by_key(document.get("wait_for", []))
        rows = list(awaited) if data is None else data.getlist("wait")
        if len(rows) > MAX_DEPENDENCIES:
            raise Invalid(TOO_MANY_DEPENDENCIES)
        self.version = version
        self.start = OpenedWithForm(initial={"opened": document, "version": version})
        self.settings = ScheduleSettingsForm(data, document)
        self.rules = [RuleCard(data, rules.get(key), key) for key in keys]
        self.dependencies = [business_day.row(key, data, awaited.get(key)) for key in rows]
        self.business_day = business_day.BusinessDayForm(data, document)
        self.faults: list[FormProblem] = []

    @classmethod
    def posted(cls, data: QueryDict) -> Self:
        start = OpenedWithForm(data)
        if not start.is_valid():
            raise BadRequest
        opened = start.cleaned_data["opened"]
        return cls(parse(Definition, opened) if opened else None, start.cleaned_data["version"], data)

    def definition(self) -> Definition:
        document = self.settings.document() | {"rules": [card.document() for card in self.rules]}
        document |= self.business_day.document() | {"wait_for": [row.document() for row in self.dependencies]}
        if not self.dependencies and "wait_for" in (self.settings.opened or {}):
            document["give_up_after_minutes"] = None
        blanks = [
            Problem(f"rules.{number}.{name}", message)
            for number, card in enumerate(self.rules)
            for name, message in card.form.blanks
        ]
        blanks += [
            Problem(f"wait_for.{number}.{name}", message)
            for number, row in enumerate(self.dependencies)
            for name, message in row.blanks
        ]
        blanks += self.settings.blanks + self.business_day.blanks
        try:
            definition = parse(Definition, document)
        except Invalid as refusal:
            others = [problem for problem in refusal.problems if not _explained(problem, blanks)]
            raise Invalid.listing(blanks + others) from None
        if blanks:
            raise Invalid.listing(blanks)
        return definition

    @contextmanager
    def noting_faults(self) -> Iterator[None]:
        try:
            yield
        except Invalid as refusal:
            problems = sorted(refusal.problems or [Problem("", refusal.detail)], key=_place_on_page)
            self.faults = list(dict.fromkeys(map(self._fault, problems)))

    def _fault(self, problem: Problem) -> FormProblem:
        match problem.field.split(".", 2):
            case ["rules", position, *path]:
                card = self.rules[int(position)]
                field = card.form.field_at("".join(path)) or next(iter(card.form))
                rule = f"Rule {int(position) + 1}, " if self.rules[1:] else ""
                offer = as_ical(card.document()) if path == ["repeat"] else None
                return FormProblem(field.html_name, f"{rule}{field.label}", problem.message, offer)
            case ["wait_for", position, *path]:
                row = self.dependencies[int(position)]
                field = row.field_at("".join(path).rpartition(".")[2]) or next(iter(row))
                return FormProblem(field.html_name, f"Dependency {int(position) + 1}, {field.label}", problem.message)
            case ["run_as"]:
                return FormProblem("", "", f"{problem.message} To do so, click Save, and then Start Schedule.")
        if setting := self.settings.field_at(problem.field) or self.business_day.field_at(problem.field):
            return FormProblem(setting.html_name, str(setting.label), problem.message)
        return FormProblem("", "", problem.message)


def _place_on_page(problem: Problem) -> int:
    return int(problem.field.split(".")[1]) if problem.field.startswith("rules.") else MAX_RULES


def _explained(problem: Problem, blanks: list[Problem]) -> bool:
    """Whether the schema is only complaining of a field that is already known to be blank."""
    if problem.field == "from" and any(blank.field.endswith(".once_at") for blank in blanks):
        return True
    if problem.field.startswith("wait_for."):
        return any(blank.field.split(".")[:2] == problem.field.split(".")[:2] for blank in blanks)
    path = f"{problem.field.replace('.', '_')}_"
    return any(f"{blank.field.replace('.', '_')}_".startswith(path) for blank in blanks)
