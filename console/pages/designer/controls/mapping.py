"""Names, each with a value: the mapper, the values of a query, a request's body."""

from functools import partial
from typing import Any

from console.flows.expressions.limits import MAX_DEPTH
from console.flows.fields import FormField, Kind
from console.flows.sql import sqltext
from console.integrations.designer import field_refs
from console.integrations.designer.field_refs import FieldRef, Path
from console.integrations.designer.matching import NameMatcher
from console.pages.designer.controls.base import Posted, Widget, options_html
from console.pages.designer.controls.choices import NameChoice
from console.pages.designer.controls.picker import ValuePicker
from console.pages.designer.controls.rows import ListItem, ListRows, NamedRows, WidgetFactory
from console.pages.designer.controls.texts import TemplateBox, Text
from console.pages.designer.suggestions import Options, Suggestions

_NO_FIELDS = "There are no fields to match yet. Press “Find its fields” first."
_NESTED = {"object": "A group of fields", "list": "A list"}


class NestingPicker(ValuePicker):
    """A value that may also be an object or a list, whose own rows then stand below it."""

    inner: ListRows | None = None

    def __init__(
        self, field: FormField, name: str, suggestions: Suggestions, *, starts_typed: bool, depth: int = 0
    ) -> None:
        super().__init__(field, name, suggestions, starts_typed=starts_typed)
        self.depth = depth

    def load(self, value: Any) -> None:
        if isinstance(value, dict | list):
            self._nest("object" if isinstance(value, dict) else "list").load(value)
        else:
            super().load(value)

    def read(self, posted: Posted) -> None:
        super().read(posted)
        self.inner = None
        if self.source in _NESTED and self.depth < MAX_DEPTH:
            self._nest(self.source).read(posted)

    def state(self) -> object:
        return super().state(), self.inner and self.inner.state()

    def value(self) -> Any:
        if not self.inner:
            return super().value()
        return self.inner.value() or ({} if self.source == "object" else [])

    def groups(self) -> Options:
        return super().groups() | ({"Nested": _NESTED} if self.field.nests or self.inner else {})

    def _nest(self, form: str) -> ListRows:
        rows = MappingRows if form == "object" else ValueRows
        self.ref = FieldRef(form)
        self.inner = rows(self.field, f"{self.name}.{form}", self.suggestions, depth=self.depth + 1)
        self.inner.label = self.label.rpartition(": ")[0] or self.label
        self.inner.label += " ›"
        return self.inner


def _pickers(field: FormField, suggestions: Suggestions, depth: int) -> WidgetFactory:
    typed = field.kind is Kind.MAPPING and not field.required and not suggestions.node.fields(Kind.SQL)
    return partial(NestingPicker, starts_typed=typed, depth=depth)


class ValueRows(ListRows):
    """The items of a list."""

    def __init__(self, field: FormField, name: str, suggestions: Suggestions, depth: int = 0) -> None:
        super().__init__(field, name, suggestions, item=_pickers(field, suggestions, depth))
        self.depth = depth

    def value(self) -> Any:
        return [row.item.value() for row in self.rows] or None


class LineParts(ListRows):
    """A template as a row for each of its texts and values, since a chip in a text box can't be converted."""

    def __init__(self, field: FormField, name: str, suggestions: Suggestions) -> None:
        super().__init__(field, name, suggestions, item=partial(ValuePicker, starts_typed=True))

    def load(self, value: Any) -> None:
        super().load([piece.text for piece in field_refs.pieces(value or "") if piece.text])

    def value(self) -> Any:
        return "".join(row.item.value() for row in self.rows) or None


class MappingRows(NamedRows):
    def __init__(self, field: FormField, name: str, suggestions: Suggestions, depth: int = 0) -> None:
        super().__init__(field, name, suggestions, item=_pickers(field, suggestions, depth))
        self.depth = depth

    def is_begun(self, row: ListItem) -> bool:
        ref = _ref(row)
        return bool((row.key and row.key.text.strip()) or ref.path or ref.typed or ref.source in _NESTED)

    def missing(self, row: ListItem) -> Any:
        return row.item.value()

    def name_for(self, row: ListItem) -> str:
        return "".join(_ref(row).path[-1:])

    def names(self) -> list[str]:
        return [row.key.text for row in self.rows if row.key]


class Binds(MappingRows):
    def ask_for(self, sql: str) -> None:
        """Gives each :name of the statement a row."""
        for name in sorted(sqltext.certain_binds(sql) - set(self.names())):
            self.append(name, None)


class Mapper(MappingRows):
    template = "mapper"
    headings = ("Target", "Source")
    unmatched = ""  # why Match by name has just done nothing

    def read(self, posted: Posted) -> None:
        super().read(posted)
        if posted.pressed("match", self.name):
            self.match_by_name()

    def make_key(self, name: str) -> Text:
        key = super().make_key(name)
        key.datalist = f"{self.name}.targets"
        return key

    def targets(self) -> list[str]:
        return self.suggestions.table(self.suggestions.destination).names if self.suggestions.destination else []

    @property
    def table(self) -> str:
        return self.suggestions.destination.given(Kind.TABLE) if self.suggestions.destination else ""

    def unfilled(self) -> list[str]:
        named = set(map(str.casefold, self.names()))
        return [target for target in self.targets() if target.casefold() not in named]

    def unknown_fields(self) -> list[str]:
        columns = set(map(str.casefold, self.targets()))
        return [name for name in self.names() if columns and name and name.casefold() not in columns]

    def match_by_name(self) -> None:
        """Fills what is empty, and changes no row that has a source."""
        fields = self.suggestions.fields_of(self.suggestions.row_source(per_record=True))
        source_for = NameMatcher(fields).source_for
        self.rows = [row for row in self.rows if self.is_begun(row)]
        before = self.state()
        for row in self.rows:
            if row.key and not _ref(row).source and (path := source_for(row.key.text)):
                row.item.load(_template(path))
        used = {_ref(row).path[1:2] for row in self.rows} | {(name,) for name in self.names()}
        for name in self.unfilled() if self.targets() else [p[0] for p in fields if len(p) == 1 and p not in used]:
            if path := source_for(name):
                self.append(name, _template(path))
        if self.state() == before:
            self.unmatched = "No more names match. Add a row for each field that you need." if fields else _NO_FIELDS


class FieldPairs(NamedRows):
    headings = ("Field", "Equals")
    arrow = "equal"
    key_class = NameChoice

    def name_for(self, row: ListItem) -> str:
        return str(row.item.value())


class Structure(Widget):
    """A field that takes text, or named values that are sent as an object."""

    template = "structure"
    is_group = True
    inner: Widget

    def load(self, value: Any) -> None:
        self._select("fields" if isinstance(value, dict) else "list" if isinstance(value, list) else "text")
        self.inner.load(value)

    def read(self, posted: Posted) -> None:
        self._select(posted.text(self.name))
        self.inner.read(posted)

    def state(self) -> object:
        return self.form, self.inner.state()

    def value(self) -> Any:
        return self.inner.value()

    def options(self) -> str:
        return options_html({"": {"text": "Text", "fields": "Named fields, as JSON", "list": "A list"}}, self.form)

    def _select(self, form: str) -> None:
        makers: dict[str, Any] = {
            "fields": MappingRows,
            "list": ValueRows,
            "text": TemplateBox,
        }
        self.form = form if form in makers else "text"
        self.inner = makers[self.form](self.field, f"{self.name}.{self.form}", self.suggestions)


def _ref(row: ListItem) -> FieldRef:
    assert isinstance(row.item, ValuePicker)
    return row.item.ref


def _template(path: Path) -> str:
    return FieldRef(field_refs.reference("row", *path)).template()
