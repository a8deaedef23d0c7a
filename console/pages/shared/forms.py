"""How forms look, and how a refusal gets to the field that it is about."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any, NamedTuple, cast

from django import forms
from django.forms.renderers import TemplatesSetting
from django.utils import timezone
from django.utils.html import format_html

from console.accounts import auth_events
from console.audit.models import Entry
from console.common.errors import Invalid, Problem, Refusal, StaleEdit
from console.common.losses import Loss
from console.common.times import in_zone, offered_zones, parse_instant, zone_names
from console.db.optimistic_locking import Seen


class Renderer(TemplatesSetting):
    form_template_name = "components/form.html"
    field_template_name = "components/field.html"


class FieldChange(NamedTuple):
    """What someone else did to one field."""

    label: str
    removed: list[str]
    added: list[str]
    overruled: bool  # the person changed it too, and the form keeps what they typed


class EditConflict(NamedTuple):
    changes: list[FieldChange]
    edit: Entry | None


class Form(forms.Form):
    # `edit_form` sets these on a form that edits something stored.
    opened_with = ""
    seen: Seen = None
    conflict: EditConflict | None = None
    loss: Loss | None = None  # what saving would lose, which the person must first agree to

    @property
    def accepted(self) -> list[str]:
        """The keys of the losses that the person has agreed to."""
        return str(self.data.get("accept", "")).split()

    def is_valid(self) -> bool:
        return super().is_valid() and not self.conflict

    def require_valid(self) -> dict[str, Any]:
        """The fields that are filled in, or else Invalid: an export must not drop a filter that can't be read."""
        if not self.is_valid():
            raise Invalid.listing(Problem(field, str(errors[0])) for field, errors in self.errors.items())
        return {name: value for name, value in self.cleaned_data.items() if value}

    def offer(self, name: str, choices: Iterable[Any]) -> None:
        """Sets the choices of a field, for those that are known only once the form is made."""
        cast(forms.ChoiceField, self.fields[name]).choices = list(choices)

    def kept_values(self) -> dict[str, str]:
        """The stored values of the fields that start empty, and keep what is stored if they are left so."""
        return {}

    @contextmanager
    def showing_refusals(self) -> Iterator[None]:
        """Turns a refusal in the block into errors on this form, which is then shown again as it was typed."""
        try:
            yield
        except StaleEdit:
            self.add_error(None, "Not saved yet, because this was changed at the same moment. Save again.")
        except Loss as loss:
            self.loss = loss
        except Refusal as refusal:
            auth_events.refused(refusal)
            for problem in refusal.problems or [Problem("", refusal.detail)]:
                field = self.field_for(problem.field)
                stands_alone = problem.message == refusal.detail
                self.add_error(field, problem.message if field or stands_alone else problem.in_words())

    def field_for(self, path: str) -> str | None:
        """The field that shows a problem at this dotted path, or None for the top of the form."""
        return next((name for name in (path, path.partition(".")[0]) if name in self.fields), None)


def described(value: str, label: str, description: str) -> tuple[str, str]:
    """A choice with a second line under its label."""
    return value, format_html("{} <small>{}</small>", label, description)


def by_name(names: Iterable[str]) -> dict[str, str]:
    """Choices that are their own labels."""
    return {name: name for name in names}


def same_lines(text: str) -> str:
    """Browsers change line ends, which must not count as an edit."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _zone_choices() -> list[tuple[str, str]]:
    return [(name, name.replace("_", " ")) for name in dict.fromkeys([*offered_zones(), *zone_names().values()])]


class ZoneSelect(forms.Select):
    def optgroups(self, name: str, value: list[str], attrs: dict[str, Any] | None = None) -> Any:
        """An old alias is listed only where it is already chosen."""
        listed = {"", *offered_zones(), *value}
        self.choices = [choice for choice in self.choices if choice[0] in listed]
        return super().optgroups(name, value, attrs)


class ZoneField(forms.ChoiceField):
    widget = ZoneSelect

    def __init__(self, **kwargs: Any) -> None:
        kwargs.setdefault("label", "Time zone")
        super().__init__(choices=_zone_choices, **kwargs)


class InstantField(forms.Field):
    """A date and time in the viewer's zone, from the browser's picker or typed in any clear way."""

    widget = forms.DateTimeInput({"type": "datetime-local", "step": 1}, format="%Y-%m-%dT%H:%M:%S")

    def prepare_value(self, value: Any) -> Any:
        if not isinstance(value, datetime):
            return value
        local = in_zone(value, zone := timezone.get_current_timezone())
        return local if local.tzinfo is zone else None  # A picker can't say that it is in another zone.

    def to_python(self, value: Any) -> datetime | None:
        try:
            return parse_instant(value, timezone.get_current_timezone()) if value else None
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None
