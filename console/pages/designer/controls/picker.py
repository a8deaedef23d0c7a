"""A value: picked from a list and perhaps converted, or else typed."""

from collections.abc import Iterator
from itertools import count, takewhile
from typing import Any, NamedTuple

import msgspec

from console.common import exactjson
from console.common.errors import Invalid
from console.flows.fields import FormField
from console.integrations.designer import field_refs
from console.integrations.designer.conversions import CONVERSIONS, Conversion
from console.integrations.designer.field_refs import LITERALS, Pick
from console.pages.designer.controls.base import Posted, Widget, options_html, same_lines
from console.pages.designer.controls.texts import Box
from console.pages.designer.suggestions import Options, Suggestions

NAMED_FIELD, STRUCTURE = "field", "json"

_CONVERSION_OPTIONS = {
    group: {key: each.label for key, each in CONVERSIONS.items() if each.group == group}
    for group in dict.fromkeys(each.group for each in CONVERSIONS.values())
}


class Converting(NamedTuple):
    name: str
    options: str
    key: str
    conversion: Conversion | None
    argument: str


class Picker(Widget):
    template = "picker"
    literals = LITERALS
    pick = Pick()

    def load(self, value: Pick) -> None:
        self.pick = value

    def read(self, posted: Posted) -> None:
        source = posted.text(self.name, self.pick.source)
        if source == NAMED_FIELD and (name := posted.text(f"{self.name}.field").strip()):
            source = field_refs.reference("row", name)
        self.pick = Pick(source)
        if self.pick.path:
            self.pick = Pick(source, "", tuple(self._conversions(posted)))
        elif source in self.literals or source == STRUCTURE:
            self.pick = Pick(source, posted.text(f"{self.name}.typed"))

    def state(self) -> object:
        return self.pick._replace(typed=same_lines(self.pick.typed))

    def value(self) -> Any:
        return self.pick

    @property
    def source(self) -> str:
        """The option that shows as chosen."""
        return self.pick.source

    @property
    def is_typed(self) -> bool:
        return self.source in self.literals or self.source == STRUCTURE

    def groups(self) -> Options:
        groups = dict(self.offers.options(self.field.per_record))
        if self.offers.row_source(self.field.per_record):
            groups["Fields"] = groups["Fields"] | {NAMED_FIELD: "Type a field's name…"}
        return {"": {"": "Choose…"}, **groups, "Typed": dict(self.literals)}

    def options(self) -> str:
        label = "JSON" if self.source == STRUCTURE else Pick(self.source).label()
        return options_html(self.groups(), self.source, label)

    def convertings(self) -> Iterator[Converting]:
        """Each conversion, and an empty one with which to add the next."""
        for position, (key, argument) in enumerate([*self.pick.conversions, ("", "")] if self.pick.path else []):
            blank = "+" if position and not key else "As it is"
            options = options_html({"": {"": blank}, **_CONVERSION_OPTIONS}, key)
            yield Converting(f"{self.name}.as{position}", options, key, CONVERSIONS.get(key), argument)

    def _conversions(self, posted: Posted) -> Iterator[tuple[str, str]]:
        for name in takewhile(posted.data.__contains__, (f"{self.name}.as{position}" for position in count())):
            if conversion := CONVERSIONS.get(key := posted.text(name)):
                yield key, posted.text(f"{name}.{key}", conversion.default)


class ValuePicker(Picker):
    """The value in a row of a mapping. Its text is a template, so it can hold whatever a pick can't."""

    def __init__(self, field: FormField, name: str, offers: Suggestions, *, starts_typed: bool) -> None:
        super().__init__(field, name, offers)
        self.pick = Pick("text" if starts_typed else "")

    def load(self, value: Any) -> None:
        if isinstance(value, str):
            pick = field_refs.from_template(value)
            self.pick = pick if pick and pick.source != "text" else Pick("text", value)
        elif value is not None:
            self.pick = Pick(STRUCTURE, msgspec.json.format(exactjson.encode(value), indent=2).decode())

    def value(self) -> Any:
        if self.pick.source == STRUCTURE:
            try:
                return exactjson.decode(self.pick.typed)
            except (msgspec.DecodeError, RecursionError):
                raise Invalid("This is not JSON. Check its brackets, commas and quotation marks.") from None
        return self.pick.typed if self.pick.source == "text" else self.pick.template()

    @property
    def box(self) -> Box | None:
        if self.pick.source != "text":
            return None
        box = Box(self.field, f"{self.name}.typed", self.offers)
        box.label = f"{self.label}: text"
        box.load(self.pick.typed)
        return box
