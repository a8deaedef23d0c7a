"""The form for a gallery template's blanks."""

from itertools import pairwise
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
from console.pages.shared.forms import Form, by_name
from console.pages.shared.schema_fields import choices_of, form_field
from schedules.gallery.base import ABOUT_COLUMNS, GalleryTemplate, unreadable
from schedules.models import Calendar

REDRAWS = {
    "hx-include": "#id_database, #table-blanks",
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

    def __init__(self, template: type[GalleryTemplate], user: User, data: QueryDict | None, chosen: QueryDict) -> None:
        super().__init__(data, initial={"name": template.title})
        self.template, self.blanks = template, form_of(template)
        self.usable = {connection.code: connection for connection in grants.usable(user)}
        self.picked: FormField | None
        self.picked, source = template.picked_blank() or (None, "")
        # What its dialog is told.
        self.picks_from = (
            self.picked and f"#id_{source}, #id_{'path' if self.picked.picker == 'list' else self.picked.name}"
        )
        self.tables: list[str] = []
        self.table, self.fault = TableDescription(), ""  # the table of the blanks that come next
        for blank in self.blanks:
            if blank.kind is Kind.TABLE:
                self._read_catalog(chosen.get("database", self["database"].initial), chosen.get(blank.name))
            if field := self._field_for(blank):
                self.fields[blank.name] = field
        if tables := [blank.name for blank in self.blanks if blank.kind is Kind.TABLE]:
            self._keep(chosen)
            for name in ("database", *tables):
                self.fields[name].widget.attrs |= REDRAWS | {"hx-get": f"?changed={name}"}

    def _keep(self, chosen: QueryDict) -> None:
        """What was filled in stays when a table is chosen, unless it is about the columns of another."""
        redrawn_by = chosen.get("changed")
        stale = {blank.name for blank, table in self.template.column_blanks() if redrawn_by in (table, "database")}
        for name, field in self.fields.items():
            sent = (chosen, self.files, name)
            is_kept = name not in stale and not field.widget.value_omitted_from_data(*sent)
            if is_kept and (value := field.widget.value_from_datadict(*sent)):
                self.initial[name] = value

    def filled(self) -> GalleryTemplate:
        return parse(
            self.template, {name: value for name, value in self.cleaned_data.items() if value or type(value) is int}
        )

    def missing_connections(self) -> list[MissingConnection]:
        return [
            MissingConnection(
                blank.title, [(name, all_types()[name].label) for name in accepted(blank.connection_types)]
            )
            for blank in self.blanks
            if blank.kind is Kind.CONNECTION and blank.required and not choices_of(blank, self.usable.values())
        ]

    def sections(self) -> tuple[list[forms.BoundField], ...]:
        """The fields that depend on the database, which are redrawn alone, between those before and after them."""
        folded = {blank.name for blank in self.blanks if blank.advanced}
        names = [name for name in self.fields if name not in folded]
        about = [b.name for b in self.blanks if b.kind in (Kind.TABLE, *ABOUT_COLUMNS) and b.name in names]
        start, end = (names.index(about[0]), names.index(about[-1]) + 1) if about else (len(names), len(names))
        return tuple([self[name] for name in section] for section in (names[:start], names[start:end], names[end:]))

    def advanced_fields(self) -> list[forms.BoundField]:
        return [self[blank.name] for blank in self.blanks if blank.advanced]

    def before_advanced(self) -> str:
        """The blank under which they are folded."""
        return next((one.name for one, after in pairwise(self.blanks) if after.advanced), "")

    def shows_advanced_fields(self) -> bool:
        return any(field.errors for field in self.advanced_fields())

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
                return form_field(
                    blank, found, initial=next(iter(found)) if len(found) == 1 and blank.required else None
                )
            case Kind.TABLE:
                return form_field(blank, by_name(self.tables), "" if self.tables else "Choose a database first")
            case kind if kind in ABOUT_COLUMNS and not self.table.columns:
                return None
            case Kind.FIELD if blank.name in self.template.time_columns and not self.table.times:
                return form_field(blank, {}, "No column holds dates or times")
            case Kind.FIELD:
                names = self.table.times if blank.name in self.template.time_columns else self.table.names
                alike = [name for name in names if blank.required and name.casefold() == blank.name]
                return form_field(blank, by_name(names), initial=next(iter(alike), None))
            case Kind.FIELDS:
                key = self.table.primary_key if blank.name == "key" else []
                return form_field(blank, by_name(self.table.names), initial=key)
            case Kind.MAPPING:
                return ColumnMapping(self.table.names, blank.title, blank.help)
            case Kind.CHOICE if blank.name == "calendar":
                return form_field(blank, dict(Calendar.objects.order_by(Lower("name")).values_list("code", "name")))
            case Kind.CHOICE:
                return form_field(blank, widget=forms.RadioSelect)
        return form_field(blank)
