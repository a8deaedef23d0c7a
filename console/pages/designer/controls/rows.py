"""Controls with a row for each item of a list, or for each of several named things."""

from collections.abc import Callable
from typing import Any, NamedTuple

from console.common.errors import Invalid
from console.flows.fields import FormField, Kind, groups_in
from console.pages.designer.controls.base import Posted, Widget, next_row
from console.pages.designer.controls.texts import Text
from console.pages.designer.suggestions import Suggestions

WidgetFactory = Callable[[FormField, str, Suggestions], Widget]


class ListItem(NamedTuple):
    name: str
    key: Text | None
    item: Widget


class ListRows(Widget):
    template = "rows"
    is_group = True
    headings: tuple[str, ...] = ()
    arrow = ""
    depth = 0  # how many rows it is nested in

    def __init__(self, field: FormField, name: str, suggestions: Suggestions, *, item: WidgetFactory) -> None:
        super().__init__(field, name, suggestions)
        self.make_item = item
        self.rows: list[ListItem] = []

    def load(self, value: Any) -> None:
        self.rows = []
        if self.field.kind in (Kind.LIST, Kind.COLUMNS):
            value = groups_in(value)
        for key, item in value.items() if isinstance(value, dict) else enumerate(value or []):
            self.append(key, item)
        if self.field.required and not (self.rows or self.depth):
            self.append("", None)

    def append(self, key: Any, item: Any) -> None:
        row = self._add(next_row(self.name, [each.name for each in self.rows]))
        row.item.load(item)
        if row.key:
            row.key.load(key)

    def read(self, posted: Posted) -> None:
        self.rows = []
        for name in posted.rows(self.name):
            row = self._add(name)
            if name == posted.focus:
                row.item.load(None)
                continue
            row.item.read(posted)
            if row.key:
                row.key.read(posted)

    def state(self) -> object:
        return [(row.key and row.key.state(), row.item.state()) for row in self.rows]

    def value(self) -> Any:
        return [value for row in self.rows if (value := row.item.value())] or None

    def make_key(self, name: str) -> Text | None:
        return None

    def _add(self, name: str) -> ListItem:
        number, key = len(self.rows) + 1, self.make_key(f"{name}.key")
        self.rows.append(row := ListItem(name, key, self.make_item(self.field, f"{name}.item", self.suggestions)))
        row.item.label = f"{self.label} {number}"
        if key:
            key.label, row.item.label = (f"{row.item.label}: {heading.lower()}" for heading in self.headings)
        return row


class NamedRows(ListRows):
    headings = ("Name", "Value")
    arrow = "arrow-left"
    key_class: type[Text] = Text

    def make_key(self, name: str) -> Text:
        return self.key_class(self.field, name, self.suggestions)

    def value(self) -> Any:
        values: dict[str, Any] = {}
        for row in self.rows:
            assert row.key
            if not self.is_begun(row):
                continue
            if not row.key.text.strip():
                row.key.text = self.name_for(row)
            if not (name := row.key.text):
                raise Invalid(f"Each row needs a {self.headings[0].lower()}.")
            if name in values:
                raise Invalid(f"Two rows are both for “{name}”. Rename or remove one.")
            values[name] = row.item.value() or self.missing(row)
        return values or None

    def is_begun(self, row: ListItem) -> bool:
        return bool((row.key and row.key.text.strip()) or row.item.value())

    def name_for(self, row: ListItem) -> str:
        """For a row that has a value and no name yet."""
        return ""

    def missing(self, row: ListItem) -> Any:
        """What stands for the value of a row that has only a name."""
        return ""


class NamedGroupRows(NamedRows):
    def name_for(self, row: ListItem) -> str:
        return "_".join(map(str, row.item.value().values()))

    def missing(self, row: ListItem) -> Any:
        return {}
