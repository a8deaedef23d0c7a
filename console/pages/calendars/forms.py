from datetime import date
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.text import slugify

from console.common.errors import Invalid
from console.common.times import WEEKDAY_NAMES
from console.common.validation import parse
from console.pages.calendars import pasted_dates, wording
from console.pages.shared.forms import Form
from schedules.calendars import saving
from schedules.models import Calendar
from schedules.recurrence.calendars.business_days import CalendarDefinition
from schedules.recurrence.calendars.countries import NATIONS, countries, subdivisions
from schedules.recurrence.fields import WEEKDAY_CODES


class DatesField(forms.CharField):
    is_set_of_lines = True  # so two people's days are merged

    def __init__(self, label: str, example: str, help_text: str) -> None:
        widget = forms.Textarea({"rows": 5, "placeholder": f"For example:\n{example}", "spellcheck": "false"})
        super().__init__(label=label, help_text=help_text, widget=widget, required=False, strip=False)

    def clean(self, value: Any) -> pasted_dates.PastedDates:
        try:
            return pasted_dates.read(super().clean(value), "")
        except Invalid as refusal:
            raise forms.ValidationError([problem.message for problem in refusal.problems]) from None


def _places() -> dict[str, str]:
    return dict(sorted((countries() | NATIONS).items(), key=lambda item: item[1]))


class DaysForm(Form):
    """All that decides which days are open, and so all that the year view needs."""

    country = forms.ChoiceField(required=False, choices=lambda: [("", "None: no public holidays"), *_places().items()])
    subdivision = forms.CharField(
        label="Region",
        required=False,
        widget=forms.Select,
        help_text="Choose yours: Whole country can lack holidays that only some regions have.",
    )
    regions_of = forms.CharField(required=False, widget=forms.HiddenInput)
    usual_weekend = forms.BooleanField(required=False)
    weekend = forms.MultipleChoiceField(
        label="Closed every",
        required=False,
        choices=list(zip(WEEKDAY_CODES, WEEKDAY_NAMES, strict=True)),
        widget=forms.CheckboxSelectMultiple,
    )
    closed = DatesField(
        "Company closed days",
        "7 May 2027\n24 Dec 2027 to 31 Dec 2027",
        "Type dates or ranges, or paste them from a spreadsheet. Only the dates are kept, not words beside them.",
    )
    open = DatesField("Company open days", "27 Nov 2027", "Weekend days and public holidays on which you work.")

    def __init__(self, data: QueryDict | None, stored: CalendarDefinition, **initial: Any) -> None:
        place = code if (code := f"{stored.country}-{stored.subdivision}") in NATIONS else stored.country
        initial |= {
            "country": place,
            "regions_of": place,
            "subdivision": stored.subdivision,
            "usual_weekend": stored.weekend is None,
            "weekend": wording.weekend_days(stored),
            "closed": _as_text(stored.closed),
            "open": _as_text(stored.open),
        }
        typed = None if data is None else data.copy()
        super().__init__(typed, initial=initial)
        self.stored = stored
        # Two countries can have a region with the same code, so a region counts only for the one it was listed under.
        self.country_changed = typed is not None and typed.get("regions_of") != typed.get("country")
        if typed and self.country_changed:
            typed.pop("subdivision", None)
        country = self["country"].value() if self["country"].value() in _places() else None
        self.regions = subdivisions(country) if country and country not in NATIONS else {}
        self.fields["subdivision"].widget.choices = [("", "Whole country"), *self.regions.items()]
        region = self["subdivision"].value() if self["subdivision"].value() in self.regions else None
        usual = CalendarDefinition(country=country, subdivision=region)
        if typed and typed.get("usual_weekend"):
            typed.setlist("weekend", list(wording.weekend_days(usual)))  # to start from, if the person wants their own
        self.fields["usual_weekend"].label = f"The usual weekend: {wording.weekend(usual)}"

    def clean(self) -> None:
        with self.showing_refusals():
            self.definition()

    def definition(self, **more: Any) -> CalendarDefinition:
        """The calendar as it stands in the form, less any field that is at fault."""
        if not self.is_bound:
            return self.stored
        self.is_valid()
        data = self.cleaned_data
        document: dict[str, Any] = {
            "country": data.get("country"),
            "subdivision": data.get("subdivision"),
            "weekend": None if data.get("usual_weekend") else data.get("weekend"),
            **{name: data[name].dates for name in ("closed", "open") if name in data},
            **more,
        }
        return parse(CalendarDefinition, document)

    def date_lists(self) -> list[tuple[forms.BoundField, pasted_dates.PastedDates | None]]:
        return [(self[name], self.cleaned_data.get(name) if self.is_bound else None) for name in ("closed", "open")]

    @property
    def days_at_fault(self) -> bool:
        return any(name in self.errors for name in DaysForm.base_fields)


class CalendarForm(DaysForm):
    name = forms.CharField(max_length=200)
    code = forms.CharField(
        required=False,
        help_text="A short name for use in files and by other programs. Left empty, it is made from the name.",
    )

    def __init__(self, data: QueryDict | None, calendar: Calendar | None) -> None:
        stored = saving.definition_of(calendar) if calendar else CalendarDefinition()
        super().__init__(data, stored, name=stored.name)
        if calendar:
            del self.fields["code"]

    def add_error(self, field: str | None, error: Any) -> None:
        """The page comes back with the cursor in the first field that is at fault."""
        super().add_error(field, error)
        for name in self.errors.keys() & self.fields.keys():
            self.fields[name].widget.attrs["autofocus"] = True

    def new_code(self) -> str:
        code = self.cleaned_data["code"] or slugify(self.cleaned_data["name"])[:64]
        if not code:
            raise Invalid.at("code", "No code can be made from this name. Type one, such as head-office.")
        return str(code)


def _as_text(dates: tuple[date, ...]) -> str:
    return "\n".join(map(str, pasted_dates.spans_of(dates)))
