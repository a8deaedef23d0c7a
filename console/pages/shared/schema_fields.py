"""Builds form fields from declared settings, for connections and gallery templates.

The designer keeps unfinished input, which a Django field can't, so it has its own controls and shares only the choices.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from django import forms

from console.connections.models import Connection
from console.connectors.registry import accepted
from console.flows.fields import FormField, Kind
from console.pages.shared.forms import ZoneField


class LinesField(forms.CharField):
    """A list of text, one item to a line."""

    widget = forms.Textarea({"rows": 3})

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list | tuple) else value

    def clean(self, value: Any) -> Any:
        return [line.strip() for line in super().clean(value).splitlines() if line.strip()]


class PairsField(LinesField):
    """Text by name, as lines of `Name: value`."""

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(f"{name}: {text}" for name, text in value.items()) if isinstance(value, dict) else value

    def clean(self, value: Any) -> Any:
        pairs = [line.partition(":") for line in super().clean(value)]
        if not all(colon for _, colon, _ in pairs):
            raise forms.ValidationError("Write each line as Name: value.")
        return {name.strip(): text.strip() for name, _, text in pairs}


class SecretInput(forms.PasswordInput):
    is_secret = True


class SecretArea(forms.Textarea):
    is_secret = True

    def format_value(self, value: Any) -> None:
        return None


_TYPED: dict[Kind, type[forms.Field]] = {
    Kind.TEXT: forms.CharField,
    Kind.NUMBER: forms.IntegerField,
    Kind.BOOLEAN: forms.BooleanField,
    Kind.NAMES: LinesField,
    Kind.MAPPING: PairsField,
}
_MULTILINE = {"rows": 4, "class": "mono", "spellcheck": "false"}


def form_field(field: FormField, choices: Mapping[str, str] | None = None, blank: str = "", **own: Any) -> forms.Field:
    """`choices` are those that the declaration can't know, such as a table's columns. `own` options are Django's."""
    options = {"label": field.title, "help_text": field.help, "required": field.required, "initial": field.default}
    options |= own
    built: forms.Field
    if field.is_secret:
        widget = SecretArea(_MULTILINE) if field.multiline else SecretInput({"autocomplete": "new-password"})
        options |= {"widget": widget, "initial": None}
        built = forms.CharField(strip=False, **options)
        built.widget.attrs["data-retain"] = True  # it is never sent back, so the browser keeps what was typed
    elif choices is not None and field.kind is Kind.FIELDS:
        built = forms.MultipleChoiceField(choices=choices.items(), widget=forms.CheckboxSelectMultiple, **options)
    elif choices is not None:
        built = forms.ChoiceField(choices=[("", blank or blank_label(field)), *choices.items()], **options)
    elif field.kind in (Kind.CHOICE, Kind.GROUP):
        built = forms.ChoiceField(choices=choices_of(field).items(), **options)
    elif field.kind is Kind.TIME_ZONE:
        built = ZoneField(**options)
        built.choices = [("", blank_label(field)), *built.choices]  # type: ignore[misc]
    else:
        built = _TYPED[field.kind](widget=forms.Textarea(_MULTILINE) if field.multiline else None, **options)
    if field.example:
        built.widget.attrs["placeholder"] = field.example
    return built


def choices_of(field: FormField, connections: Iterable[Connection] = ()) -> dict[str, str]:
    """Each value with its label: the declared choices, a group's variants, or the connections of a fitting type."""
    if field.kind is Kind.CONNECTION:
        types = accepted(field.connection_types)
        return {each.code: each.name for each in connections if each.type in types}
    if field.parts:
        return {tag: part.model_config.get("title") or field.label_of(tag) for tag, part in field.variants.items()}
    return {str(choice): field.label_of(choice) for choice in field.choices}


def blank_label(field: FormField) -> str:
    """The label of a list's empty option."""
    return field.label_of(None) or ("Choose…" if field.required else "Not set")
