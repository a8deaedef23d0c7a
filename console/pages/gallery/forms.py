"""The form for a gallery template's blanks."""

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
from console.pages.shared.schema_fields import choices_of, form_field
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


class MissingConnection(NamedTuple):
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


class TemplateForm(Form):
    name = forms.CharField()

    def __init__(
        self, template: type[GalleryTemplate], user: User, data: QueryDict | None, chosen: Mapping[str, Any]
    ) -> None:
        super().__init__(data, initial={"name": template.title})
        self.template, self.blanks = template, form_of(template)
        self.usable = {connection.code: connection for connection in grants.usable(user)}
        self.tables: list[str] = []
        self.table, self.fault = TableDescription(), ""
        for blank in self.blanks:
            if blank.kind is Kind.TABLE:
                self._read_catalog(chosen.get("database", self["database"].initial), chosen.get("table"))
            if field := self._field_for(blank):
                self.fields[blank.name] = field
        if "table" in self.fields:
            self.initial["table"] = chosen.get("table")
            self.initial["key"] = self.table.primary_key
            for name in ("database", "table"):
                self.fields[name].widget.attrs |= REDRAWS

    def filled(self) -> GalleryTemplate:
        return parse(self.template, {name: value for name, value in self.cleaned_data.items() if value})

    def missing_connections(self) -> list[MissingConnection]:
        return [
            MissingConnection(
                blank.title, [(name, all_types()[name].label) for name in accepted(blank.connection_types)]
            )
            for blank in self.blanks
            if blank.kind is Kind.CONNECTION and not choices_of(blank, self.usable.values())
        ]

    def sections(self) -> tuple[list[forms.BoundField], ...]:
        """The fields that depend on the database, which are redrawn alone, between those before and after them."""
        names = list(self.fields)
        redrawn = [b.name for b in self.blanks if b.kind in (Kind.TABLE, *ABOUT_COLUMNS) and b.name in names]
        before = names[: names.index("table")] if redrawn else names
        after = [name for name in names if name not in (*before, *redrawn)]
        return tuple([self[name] for name in section] for section in (before, redrawn, after))

    def _read_catalog(self, code: str | None, table: str | None) -> None:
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

    def _field_for(self, blank: FormField) -> forms.Field | None:
        match blank.kind:
            case Kind.CONNECTION:
                found = choices_of(blank, self.usable.values())
                return form_field(blank, found, initial=next(iter(found)) if len(found) == 1 else None)
            case Kind.TABLE:
                return form_field(blank, _by_name(self.tables), "" if self.tables else "Choose a database first")
            case kind if kind in ABOUT_COLUMNS and not self.table.columns:
                return None
            case Kind.FIELD:
                times = self.table.times
                return form_field(blank, _by_name(times), "" if times else "No column holds dates or times")
            case Kind.FIELDS:
                return form_field(blank, _by_name(self.table.names))
            case Kind.MAPPING:
                return ColumnMapping(self.table.names, blank.title, blank.help)
            case Kind.CHOICE if blank.name == "calendar":
                return form_field(blank, dict(Calendar.objects.order_by(Lower("name")).values_list("code", "name")))
            case Kind.CHOICE:
                return form_field(blank, widget=forms.RadioSelect)
        return form_field(blank)


def _by_name(names: Iterable[str]) -> dict[str, str]:
    return {name: name for name in names}
