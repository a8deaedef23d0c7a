"""Optimistic locking for forms, so that one that was left open can't undo what changed meanwhile.

The page carries the values that the form was opened with. If others are stored by the time it is sent, nothing is
saved: the form comes back with both people's changes merged, and says what the other's were.
"""

from collections.abc import Callable, Iterable
from datetime import datetime
from html import unescape
from typing import Any, TypeVar

from django import forms
from django.core import signing
from django.http import QueryDict
from django.utils import timezone

from console.audit import trail
from console.common.errors import Invalid
from console.db.optimistic_locking import Snapshot
from console.pages.shared.forms import EditConflict, FieldChange, Form
from console.pages.shared.responses import Request, posted

FIELD = "opened_with"
SALT = "edit form"

F = TypeVar("F", bound=Form)
Values = list[str]  # of one field, as a browser sends them


def edit_form(request: Request, make: Callable[[QueryDict | None], F], snapshot: Snapshot) -> F:
    """The form that `make` binds to the request. Pass its `seen` to the function that saves it.

    The snapshot must be no newer than the form's initial values, or a change between the two would go unnoticed.
    """
    form = fresh = make(None)
    stored = {field.name: _values(field, field.value()) for field in fresh} | {
        name: [text] for name, text in fresh.kept_values().items()
    }
    if (data := posted(request)) is not None:
        data, conflict = data.copy(), None
        if FIELD in data:
            opened_at, opened = _read(data.get(FIELD, ""))
            if changes := _merge(fresh, data, opened, stored):
                conflict = EditConflict(changes, trail.last_edit(snapshot, opened_at))
        form = make(data)
        form.conflict = conflict
    form.seen = [snapshot.version]
    form.opened_with = signing.dumps([timezone.now().isoformat(), stored], salt=SALT, compress=True)
    return form


def _read(signed: str) -> tuple[datetime, dict[str, Values]]:
    try:
        at, values = signing.loads(signed, salt=SALT)
    except signing.BadSignature:
        raise Invalid("This page is out of date. Reload it and try again.") from None
    return datetime.fromisoformat(at), values


def _merge(fresh: Form, data: QueryDict, opened: dict[str, Values], stored: dict[str, Values]) -> list[FieldChange]:
    """Brings into `data` what was changed since the form was opened. Returns the changes that saving would undo."""
    changes, kept = [], fresh.kept_values()
    for field in fresh:
        was, now = opened.get(field.name, []), stored[field.name]
        typed = _values(field, field.field.widget.value_from_datadict(data, {}, field.html_name))
        if was == now:
            continue
        if field.name in kept:
            if typed:
                changes.append(_change(field, was, now, overruled=True))
            continue
        if isinstance(field.field, forms.MultipleChoiceField):
            merged, overruled = _merged_items(was, now, typed), False
        elif getattr(field.field, "is_set_of_lines", False) and typed != was:
            merged, overruled = ["\n".join(_merged_items(_lines(was), _lines(now), _lines(typed)))], False
        else:
            overruled = typed != was
            merged = typed if overruled else now
        data.setlist(field.html_name, merged)
        if not field.is_hidden and _lines(typed) != _lines(now if overruled else merged):
            changes.append(_change(field, was, now, overruled=overruled))
    return changes


def _merged_items(was: Values, now: Values, typed: Values) -> Values:
    return _without(typed, _without(was, now)) + _without(now, was + typed)


def _lines(values: Iterable[str]) -> list[str]:
    return [line for value in values for line in value.splitlines()]


def _values(field: forms.BoundField, value: Any) -> Values:
    if isinstance(field.field, forms.BooleanField):
        return ["on"] if value else []
    items = value if isinstance(value, list | tuple) else [value]
    return sorted(str(item).replace("\r\n", "\n") for item in items if item not in (None, ""))


def _change(field: forms.BoundField, was: Values, now: Values, *, overruled: bool) -> FieldChange:
    before, after = _in_words(field, was), _in_words(field, now)
    return FieldChange(str(field.label), _without(before, after), _without(after, before), overruled)


def _in_words(field: forms.BoundField, values: Values) -> list[str]:
    if getattr(field.field.widget, "is_secret", False):
        return []
    if isinstance(field.field, forms.BooleanField):
        return ["Ticked" if values else "Not ticked"]
    labels = {
        str(value): unescape(str(label).partition(" <small>")[0])  # without the second line of a described choice
        for group, choices in getattr(field.field.widget, "choices", ())
        for value, label in (choices if isinstance(choices, list | tuple) else [(group, choices)])
    }
    return _lines(labels.get(value, value) for value in values)


def _without(lines: Iterable[str], others: Iterable[str]) -> list[str]:
    unwanted = set(others)
    return [line for line in lines if line not in unwanted]
