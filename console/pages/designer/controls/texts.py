"""Controls that are typed in, and the tick box."""

import re
from typing import Any

from console.common.errors import Invalid
from console.flows.records.values import as_text
from console.integrations.designer import typed_formulas
from console.integrations.designer.field_refs import pieces
from console.pages.designer.controls.base import Posted, Widget
from console.pages.shared.forms import same_lines


class Text(Widget):
    template = "text"
    is_short = True
    text = ""
    datalist = ""  # its id

    def load(self, value: Any) -> None:
        self.text = same_lines(as_text(value))

    def read(self, posted: Posted) -> None:
        self.text = posted.text(self.name)

    def state(self) -> object:
        return self.text

    def value(self) -> Any:
        return self.text or None

    @property
    def has_lines(self) -> bool:
        return "\n" in self.text or self.field.multiline


class Sql(Text):
    template = "sql"
    is_short = False


class Number(Text):
    def value(self) -> int | None:
        if not (text := self.text.strip()):
            return None
        if not re.fullmatch(r"-?(\d{1,15}|\d{1,3}([, ]\d{3}){1,4})", text):
            raise Invalid("This must be a whole number.")
        return int(re.sub("[, ]", "", text))


class TemplateBox(Text):
    """Text into which values are inserted, each of which shows as a chip; or, if it begins with =, a formula."""

    template = "box"
    is_short = False
    is_bare = False  # it holds one expression, with no braces around what is inserted

    def load(self, value: Any) -> None:
        super().load(value)
        self.text = typed_formulas.as_typed(self.text, is_bare=self.is_bare)

    def value(self) -> Any:
        return typed_formulas.as_stored(self.text) or None

    @property
    def is_formula(self) -> bool:
        return typed_formulas.is_formula(self.text)

    @property
    def pieces(self) -> list[tuple[str, str]]:
        """Each with the text of its chip, if it has one."""
        names = self.suggestions.draft.names
        return [(self.text, "")] if self.is_bare else [(each.text, each.label(names)) for each in pieces(self.text)]

    @property
    def has_lines(self) -> bool:
        return super().has_lines or self.field.name in ("text", "body")


class Checkbox(Widget):
    template = "tick"
    ticked = False

    def load(self, value: Any) -> None:
        self.ticked = bool(value)

    def read(self, posted: Posted) -> None:
        self.ticked = bool(posted.text(self.name))

    def state(self) -> object:
        return self.ticked

    def value(self) -> bool:
        return self.ticked
