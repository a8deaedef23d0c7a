"""One rule in the editor: its tabs, and the fields of each kind."""

import secrets
from functools import cached_property

from django.http import QueryDict

from console.pages.schedules.editor.fields import ChoiceField, TextAreaField, TextField, Ticks, number
from console.pages.schedules.editor.section_form import Fields, SectionForm
from console.pages.schedules.editor.simple import SimpleForm
from schedules import wording
from schedules.recurrence.fields import WEEKDAY_CODES
from schedules.recurrence.rules.advanced import SCALES
from schedules.recurrence.rules.fixed_times import FIELDS

CODE = {"class": "mono", "spellcheck": "false", "autocapitalize": "off"}


class ICalForm(SectionForm):
    expression = TextAreaField(
        "iCal expression",
        if_blank="Enter an expression.",
        attrs=CODE | {"rows": 4},
        help_text="Join several with &. For 06:00 on weekdays: FREQ=WEEKLY;BYDAY=MO,TU,WE,TH,FR;BYHOUR=6;",
    )


class IntervalForm(SectionForm):
    template_name = "schedules/rules/interval.html"

    every = number("Run every", "1")
    unit = ChoiceField("Unit", {"hour": "hours", "minute": "minutes"})
    weekdays = Ticks("On these days", wording.short(wording.WEEKDAYS), WEEKDAY_CODES)


class FixedTimesForm(SectionForm):
    template_name = "schedules/rules/calendar.html"

    every = ChoiceField("Run every", {period: period for period in FIELDS}, "day")
    month = ChoiceField("Month", wording.MONTHS)
    day = ChoiceField("Day of the month", wording.places(31, 3), naming=wording.place)
    weekday = ChoiceField("Day of the week", wording.WEEKDAYS)
    hour = number("Hour", "09")
    minute = number("Minute", "00")

    def shown(self, opened: Fields) -> Fields:
        return opened | {unit: f"{opened.get(unit, 0):02}" for unit in ("hour", "minute")}

    def entered(self) -> Fields:
        return {name: self.typed(name) for name in ("every", *FIELDS.get(self.typed("every"), ()))}


def _advanced(name: str, initial: str = "*") -> TextField:
    scale = SCALES[name]
    return TextField(scale.label, initial, attrs=CODE, help_text=f"{scale.low} to {scale.high}{scale.legend}")


class AdvancedForm(SectionForm):
    template_name = "schedules/rules/advanced.html"

    minutes = _advanced("minutes", "0")
    hours = _advanced("hours")
    days_of_week = _advanced("days_of_week")
    days_of_month = _advanced("days_of_month")
    months = _advanced("months")
    years = _advanced("years")


class CronForm(SectionForm):
    expression = TextField(
        "cron expression",
        if_blank="Enter an expression.",
        attrs=CODE,
        help_text="Minute, hour, day of the month, month and day of the week. For 06:30 on weekdays: 30 6 * * MON-FRI",
    )


FORMS: dict[str, type[SectionForm]] = {
    "simple": SimpleForm,
    "ical": ICalForm,
    "interval": IntervalForm,
    "calendar": FixedTimesForm,
    "advanced": AdvancedForm,
    "cron": CronForm,
}
TABS = ("simple", "ical")
MORE = tuple(kind for kind in FORMS if kind not in TABS)


class KindForm(SectionForm):
    tab = ChoiceField("Type of rule", {kind: wording.KINDS[kind] for kind in TABS} | {"more": "More"}, look="tabs")
    more = ChoiceField("More types", {kind: wording.KINDS[kind] for kind in MORE}, look="segments")

    def shown(self, opened: Fields) -> Fields:
        kind = opened["kind"]
        return {"tab": "more", "more": kind} if kind in MORE else {"tab": _panel_of(kind)}

    @property
    def chosen(self) -> str:
        tab = self["tab"].value()
        return _panel_of(self["more"].value() if tab == "more" else tab)


class RuleCard:
    """Every kind's fields are on the page at once, so that a look at another tab loses nothing."""

    def __init__(self, data: QueryDict | None = None, opened: Fields | None = None, key: str = "") -> None:
        self.data, self.opened, self.key = data, opened, key or f"new{secrets.token_hex(4)}"
        self.kind = KindForm(data, opened, f"rule-{self.key}")

    def another(self) -> "RuleCard":
        """An empty card of the same kind."""
        card = RuleCard()
        card.kind.initial = card.kind.shown({"kind": self.kind.chosen})
        return card

    @property
    def panels(self) -> dict[str, SectionForm]:
        return {kind: self._panel(kind) for kind in FORMS}

    @cached_property
    def form(self) -> SectionForm:
        return self._panel(self.kind.chosen)

    def document(self) -> Fields:
        return {"kind": self.kind.chosen} | self.form.document()

    def _panel(self, kind: str) -> SectionForm:
        opened = self.opened if self.opened and _panel_of(self.opened["kind"]) == kind else None
        return FORMS[kind](self.data, opened, f"rule-{self.key}-{kind}")


def _panel_of(kind: str) -> str:
    return kind if kind in FORMS else "simple"
