"""A template's blanks as a form."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from django import forms
from django.db.models.functions import Lower
from django.http import QueryDict

from console.accounts.models import User
from console.common.validation import parse
from console.connections import catalog, grants
from console.connections.catalog import TableDescription
from console.connectors.registry import accepted, all_types
from console.flows.errors import StepError
from console.flows.fields import FormField, Kind, form_of
from console.pages.shared.forms import Form
from schedules.gallery.base import ABOUT_COLUMNS, GalleryTemplate, unreadable
from schedules.models import Calendar

REDRAWS = {
    "hx-get": "?",
    "hx-include": "#id_database, #id_table",
    "hx-target": "#table-blanks",
    "hx-select": "#table-blanks",
    "hx-swap": "outerHTML",
    "hx-sync": "#table-blanks:replace",
}


class Lack(NamedTuple):
    """A blank for which the user has no connection, and the types that would do, each with its label."""

    title: str
    types: list[tuple[str, str]]


class ColumnBoxes(forms.MultiWidget):
    template_name = "gallery/column_boxes.html"

    def __init__(self, columns: list[str]) -> None:
        self.columns = columns
        super().__init__([forms.TextInput({"aria-label": column}) for column in columns])

    def decompress(self, value: Any) -> list[str]:
        return self.columns

    def get_context(self, name: str, value: Any, attrs: dict[str, Any] | None) -> dict[str, Any]:
        context = super().get_context(name, value, attrs)
        return context | {"rows": zip(self.columns, context["widget"]["subwidgets"], strict=True)}


class ColumnMapping(forms.Field):
    """A box for each column, which starts with the column's own name. One that is emptied is left out."""

    def __init__(self, columns: list[str], label: str, help_text: str) -> None:
        self.columns = columns
        super().__init__(widget=ColumnBoxes(columns), label=label, help_text=help_text)

    def to_python(self, value: Any) -> dict[str, str]:
        return {column: text.strip() for column, text in zip(self.columns, value, strict=True) if (text or "").strip()}


class StarterForm(Form):
    name = forms.CharField()

    def __init__(
        self, starter: type[GalleryTemplate], user: User, data: QueryDict | None, chosen: Mapping[str, Any]
    ) -> None:
        super().__init__(data, initial={"name": starter.title})
        self.starter, self.blanks = starter, form_of(starter)
        self.usable = {connection.code: connection for connection in grants.usable(user)}
        self.tables: list[str] = []
        self.table, self.fault = TableDescription(), ""
        for blank in self.blanks:
            if blank.kind is Kind.TABLE:
                self._look_into(chosen.get("database", self["database"].initial), chosen.get("table"))
            if field := self._field_for(blank):
                self.fields[blank.name] = field
        if "table" in self.fields:
            self.initial["table"] = chosen.get("table")
            self.initial["key"] = self.table.primary_key
            for name in ("database", "table"):
                self.fields[name].widget.attrs |= REDRAWS

    def filled(self) -> GalleryTemplate:
        return parse(self.starter, {name: value for name, value in self.cleaned_data.items() if value})

    def lacks(self) -> list[Lack]:
        return [
            Lack(blank.title, [(name, all_types()[name].label) for name in accepted(blank.connection_types)])
            for blank in self.blanks
            if blank.kind is Kind.CONNECTION and not self._connections(blank)
        ]

    def sections(self) -> tuple[list[forms.BoundField], ...]:
        """The fields that depend on the database, which are redrawn alone, between those before and after them."""
        names = list(self.fields)
        redrawn = [b.name for b in self.blanks if b.kind in (Kind.TABLE, *ABOUT_COLUMNS) and b.name in names]
        before = names[: names.index("table")] if redrawn else names
        after = [name for name in names if name not in (*before, *redrawn)]
        return tuple([self[name] for name in section] for section in (before, redrawn, after))

    def _look_into(self, code: str | None, table: str | None) -> None:
        connection = self.usable.get(code or "")
        if connection and connection.type == "database":
            self.initial["database"] = code
            try:
                self.tables = catalog.tables(connection)
                self.table = catalog.table(connection, table) if table and table in self.tables else TableDescription()
            except StepError as error:
                self.fault = unreadable(error)
            else:
                self.fault = "" if self.tables else f"“{connection.name}” has no tables."

    def _connections(self, blank: FormField) -> list[tuple[str, str]]:
        return [
            (code, each.name) for code, each in self.usable.items() if each.type in accepted(blank.connection_types)
        ]

    def _field_for(self, blank: FormField) -> forms.Field | None:
        options = {"label": blank.title, "help_text": blank.help, "required": blank.required, "initial": blank.default}
        match blank.kind:
            case Kind.CONNECTION:
                found = self._connections(blank)
                return _select(found, "Choose…", **options | {"initial": found[0][0] if len(found) == 1 else None})
            case Kind.TABLE:
                return _select(_pairs(self.tables), "Choose…" if self.tables else "Choose a database first", **options)
            case kind if kind in ABOUT_COLUMNS and not self.table.columns:
                return None
            case Kind.FIELD:
                times = self.table.times
                return _select(_pairs(times), "Choose…" if times else "No column holds dates or times", **options)
            case Kind.FIELDS:
                columns = _pairs(self.table.names)
                return forms.MultipleChoiceField(choices=columns, widget=forms.CheckboxSelectMultiple, **options)
            case Kind.MAPPING:
                return ColumnMapping(self.table.names, blank.title, blank.help)
            case Kind.CHOICE if blank.name == "calendar":
                calendars = Calendar.objects.order_by(Lower("name")).values_list("code", "name")
                return _select(calendars, "Monday to Friday, with no holidays", **options)
            case Kind.CHOICE:
                labelled = [(choice, self.starter.labels[choice]) for choice in blank.choices]
                return forms.ChoiceField(choices=labelled, widget=forms.RadioSelect, **options)
        return forms.CharField(**options)


def _select(choices: Iterable[tuple[str, str]], prompt: str, **options: Any) -> forms.ChoiceField:
    return forms.ChoiceField(choices=[("", prompt), *choices], **options)


def _pairs(names: Iterable[str]) -> list[tuple[str, str]]:
    return [(name, name) for name in names]
