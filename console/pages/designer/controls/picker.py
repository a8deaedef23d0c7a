"""A value: picked from a list and perhaps converted, or else typed."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import count, takewhile
from typing import Any, NamedTuple

from console.common.errors import Invalid
from console.flows.fields import FormField
from console.integrations.designer import field_refs, typed_formulas
from console.integrations.designer.conversions import CONVERSIONS, LOOKUP, Conversion
from console.integrations.designer.field_refs import LITERALS, FieldRef
from console.integrations.designer.typed_formulas import FORMULA
from console.pages.designer.controls.base import Posted, Widget, options_html
from console.pages.designer.controls.texts import TemplateBox
from console.pages.designer.suggestions import Options, Suggestions
from console.pages.shared.forms import same_lines

NAMED_FIELD = "field"
OWN_FORMAT = "another"

_CONVERSION_OPTIONS = {
    group: {key: each.label for key, each in CONVERSIONS.items() if each.group == group}
    for group in dict.fromkeys(each.group for each in CONVERSIONS.values())
}


class ConversionRow(NamedTuple):
    name: str
    options: str
    key: str
    conversion: Conversion | None
    argument: str
    examples: str = ""  # the options, if the argument is chosen and not typed


class Picker(Widget):
    template = "picker"
    literals = LITERALS
    ref = FieldRef()
    own_formats: frozenset[str] = frozenset()  # the arguments for which no example would do

    def load(self, value: FieldRef) -> None:
        self.ref = value

    def read(self, posted: Posted) -> None:
        source = posted.text(self.name, self.ref.source)
        if source == NAMED_FIELD and (name := posted.text(f"{self.name}.field").strip()):
            source = field_refs.reference("row", name)
        self.ref = FieldRef(source)
        if self.ref.path:
            self.ref = FieldRef(source, "", tuple(self._conversions(posted)))
        elif source in self.literals:
            self.ref = FieldRef(source, posted.text(f"{self.name}.typed"))

    def state(self) -> object:
        return self.ref._replace(typed=same_lines(self.ref.typed))

    def value(self) -> Any:
        return self.ref

    @property
    def source(self) -> str:
        """The option that shows as chosen."""
        return self.ref.source

    @property
    def is_typed(self) -> bool:
        return self.ref.source == "text" or self.source in self.literals

    def groups(self) -> Options:
        groups = dict(self.suggestions.options(self.field.per_record))
        if self.suggestions.row_source(self.field.per_record):
            groups["Fields"] = groups["Fields"] | {NAMED_FIELD: "Type a field's name…"}
        return {"": {"": "Choose…"}, **groups, "Typed": dict(self.literals)}

    def options(self) -> str:
        label = FieldRef(self.source).label(self.suggestions.draft.names)
        return options_html(self.groups(), self.source, label)

    def conversion_rows(self) -> Iterator[ConversionRow]:
        """Each conversion, and an empty one with which to add the next."""
        for position, (key, argument) in enumerate([*self.ref.conversions, ("", "")] if self.ref.path else []):
            blank = "+" if position and not key else "As it is"
            options = options_html({"": {"": blank}, **_CONVERSION_OPTIONS}, key)
            name, conversion = f"{self.name}.as{position}", CONVERSIONS.get(key)
            formats = conversion.formats if conversion and f"{name}.{key}" not in self.own_formats else {}
            examples = {"": formats | {OWN_FORMAT: "Another format…"}}
            listed = options_html(examples, argument) if argument in formats else ""
            yield ConversionRow(
                name, options, key, conversion, argument, self._lookups(argument) if key == LOOKUP else listed
            )

    def _lookups(self, chosen: str) -> str:
        """Each column that can be looked up by one value, as a select's options."""
        columns = {
            f"{code}:{column.name}": f"{table.name}: {column.name}"
            for code, table in self.suggestions.draft.tables.items()
            for column in table.layout.columns
            if len(table.layout.key_ids) == 1 and column.id not in table.layout.key_ids
        }
        return options_html({"": {"": "Choose…" if columns else "Add a table first, under Tables", **columns}}, chosen)

    def _conversions(self, posted: Posted) -> Iterator[tuple[str, str]]:
        """One that is new and can't take text gets another before it, which reads the text."""
        kind = self.suggestions.kind_of(self.ref, self.field.per_record)
        for name in takewhile(posted.data.__contains__, (f"{self.name}.as{position}" for position in count())):
            if conversion := CONVERSIONS.get(key := posted.text(name)):
                if conversion.needs and f"{name}.{key}" not in posted.data and kind in ("text", ""):
                    yield conversion.needs, ""
                argument = posted.text(f"{name}.{key}", conversion.default)
                if argument == OWN_FORMAT and conversion.formats:
                    argument, posted.focus = conversion.default, f"{name}.{key}"
                    self.own_formats |= {posted.focus}
                kind = conversion.result_kind or kind
                yield key, argument


class ValuePicker(Picker):
    """The value in a row of a mapping. Its text is a template, so it can hold what a `FieldRef` can't."""

    def __init__(self, field: FormField, name: str, suggestions: Suggestions, *, starts_typed: bool) -> None:
        super().__init__(field, name, suggestions)
        self.ref = FieldRef("text" if starts_typed else "")

    def load(self, value: Any) -> None:
        if isinstance(value, str):
            value = field_refs.with_returns_escaped(value)
            ref = field_refs.from_template(value)
            self.ref = ref if ref and ref.source != "text" else FieldRef("text", typed_formulas.as_typed(value))

    def read(self, posted: Posted) -> None:
        super().read(posted)
        typed, was = posted.text(f"{self.name}.typed"), posted.text(f"{self.name}.was")
        if self.ref.source == FORMULA and was != FORMULA:
            picked = field_refs.from_template(was)
            begun = typed.lstrip("'=") or (typed_formulas.of_ref(picked) if picked else "")
            typed, posted.focus = f"={typed_formulas.formula_in(f'={begun}')}", f"{self.name}.typed"
        elif self.ref.source == FORMULA and not typed.startswith(("=", "'")):
            typed = f"={typed}"
        elif self.ref.source == "text" and was == FORMULA:
            typed = typed.removeprefix("=")
        if self.ref.source in (FORMULA, "text"):
            self.ref = FieldRef("text", typed)

    def value(self) -> Any:
        return typed_formulas.as_stored(self.ref.typed) if self.ref.source == "text" else self.ref.template()

    @property
    def source(self) -> str:
        is_formula = self.ref.source == "text" and typed_formulas.is_formula(self.ref.typed)
        return FORMULA if is_formula else self.ref.source

    @property
    def was(self) -> str:
        """What it holds, so that on a change to Formula that can begin with the field which was picked."""
        with suppress(Invalid):
            return self.ref.template() if self.ref.path else self.source
        return ""

    def groups(self) -> Options:
        groups = super().groups()
        return groups | {"": {**groups[""], FORMULA: "Formula"}}

    @property
    def box(self) -> TemplateBox | None:
        if self.ref.source != "text":
            return None
        box = TemplateBox(self.field, f"{self.name}.typed", self.suggestions)
        box.label = f"{self.label}: {self.source}"
        box.text = self.ref.typed
        return box
