from contextlib import suppress
from datetime import date
from decimal import Decimal
from typing import Any

import msgspec
from django import forms
from django.http import QueryDict

from console.common import exactjson
from console.common.validation import parse
from console.flows.errors import RecordError
from console.flows.records.values import NUMBERS, Record, as_text, read_boolean
from console.pages.shared.forms import Form, same_lines
from runs.failed_records.listing import ItemFilters
from runs.failed_records.models import FailedRecord, ItemState
from runs.operations.failed_records import spare_fields

MAX_FIELDS = 900  # Django takes no form with over 1,000
LONG = 80

_STATES = [("", "Still to settle"), *ItemState.choices, ("any", "Any")]


class FiltersForm(Form):
    integration = forms.CharField(
        required=False, widget=forms.TextInput({"list": "integrations", "placeholder": "Any"})
    )
    state = forms.ChoiceField(required=False, choices=_STATES)
    q = forms.CharField(required=False, label="Value", widget=forms.TextInput({"placeholder": "Such as an id"}))
    runtime = forms.CharField(required=False, widget=forms.HiddenInput)
    run = forms.IntegerField(required=False, min_value=1, max_value=2**62, widget=forms.HiddenInput)
    group = forms.CharField(required=False, widget=forms.HiddenInput)

    def filters(self) -> ItemFilters:
        """Raises Invalid if one can't be read, lest an action take in more than was meant."""
        values = {"state": "unsettled"} | self.require_valid()
        return parse(ItemFilters, values | ({"state": None} if values["state"] == "any" else {}))


class ReasonForm(Form):
    reason = forms.CharField(
        widget=forms.Textarea({"rows": 2}), help_text="It goes in the audit trail, so quote no confidential value."
    )


class CorrectionForm(Form):
    """A box for each field. A value keeps its type, and one that is not touched stays exactly as it is."""

    def __init__(self, item: FailedRecord, data: QueryDict | None) -> None:
        super().__init__(data)
        self._record, self._stored, self._spare = item.stored.record(), item.record or {}, spare_fields(item)
        self._names = {f"field-{position}": name for position, name in enumerate(list(self._record)[:MAX_FIELDS])}
        for box, name in self._names.items():
            text = _typed(self._stored[name])
            is_long = len(text) > LONG or "\n" in text or "\r" in text
            self.fields[box] = forms.CharField(
                label=name,
                initial=text,
                required=False,
                strip=False,
                widget=forms.Textarea({"rows": 4}) if is_long else forms.TextInput,
                help_text=self._help(name),
            )

    def _help(self, name: str) -> str:
        if name not in self._spare:
            return ""
        return "Correct this until it is a JSON object." if name == "text" else "It has no column. Empty it to drop it."

    def clean(self) -> None:
        self.record: Record = {}
        for box, name in self._names.items():
            text = same_lines(self.cleaned_data.get(box, ""))
            try:
                if self._spare == ["text"]:
                    self.record = _json(text, dict)
                elif text == same_lines(self.fields[box].initial):
                    self.record[name] = self._stored[name]
                elif text or name not in self._spare:
                    self.record[name] = _like(self._record[name], text)
            except ValueError as error:
                self.add_error(box, str(error))


def _typed(value: Any) -> str:
    return as_text(value).replace("\x00", "")


def _like(value: Any, text: str) -> Any:
    """What was typed, as a value of the same type."""
    if isinstance(value, str):
        return text
    if not (text := text.strip()):
        return None
    if isinstance(value, bool):
        with suppress(RecordError):
            return read_boolean(text)
        raise ValueError("Type true or false.")
    if type(value) in NUMBERS:
        with suppress(ValueError):
            return _json(text, int | Decimal)
        raise ValueError("Type a number, such as 1234.50.")
    if isinstance(value, date):
        with suppress(ValueError):
            return type(value).fromisoformat(text).isoformat()
        raise ValueError(f"Type it in the form {value.isoformat()}.")
    return text if value is None else _json(text, dict | list)


def _json(text: str, kind: Any) -> Any:
    with suppress(msgspec.DecodeError):
        if isinstance(value := exactjson.decode_input(text), kind) and not isinstance(value, bool):
            return value
    raise ValueError('This is not valid JSON of the right kind, such as {"id": 7}.')
