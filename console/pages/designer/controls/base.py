import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import lru_cache
from html import escape
from typing import Any, ClassVar

from django.http import QueryDict
from django.utils.safestring import SafeString

from console.flows.fields import FormField
from console.pages.designer.suggestions import Suggestions
from console.pages.shared.forms import same_lines


class Posted:
    """A posted form and the button that was pressed: `do` is its action, and `of` the control or row to act on."""

    def __init__(self, data: QueryDict, do: str = "", of: str = "") -> None:
        self.data, self.do, self.of = data, do, of
        self.focus = ""  # the id of what is to get the focus next

    def text(self, name: str, default: str = "") -> str:
        return same_lines(self.data.get(name, default))

    def pressed(self, do: str, of: str) -> bool:
        return (self.do, self.of) == (do, of)

    def rows(self, name: str) -> list[str]:
        """The names of a control's rows, once any that is to be added, raised or removed has been."""
        rows = list(dict.fromkeys(self.data.getlist(name)))
        if self.pressed("add", name):
            rows.append(new := next_row(name, rows))
            self.focus = new
        elif self.of in rows and self.do == "remove":
            rows.remove(self.of)
            self.focus = f"{name}.add"
        elif self.of in rows and self.do == "raise":
            index = rows.index(self.of)
            rows.insert(max(index - 1, 0), rows.pop(index))
        return rows


def next_row(name: str, rows: list[str]) -> str:
    """A row keeps its name while it is on the page, so that what is being typed in it stays there."""
    taken = set(rows)
    return next(row for n in range(len(rows), 2 * len(rows) + 1) if (row := f"{name}.{n}") not in taken)


class Widget(ABC):
    """The control for one field. Unlike a Django field, it keeps unfinished input, such as an empty row."""

    template: ClassVar[str]
    is_group: ClassVar[bool] = False  # it has several inputs, and so a legend and not a label
    is_short: ClassVar[bool] = False  # two fit side by side

    def __init__(self, field: FormField, name: str, suggestions: Suggestions) -> None:
        self.field, self.name, self.suggestions = field, name, suggestions
        self.label = field.title
        self.errors: list[str] = []
        self.is_folded, self.is_hidden = field.advanced, False  # a hidden one is still posted
        self.is_missing = False  # required, and not filled in yet

    @abstractmethod
    def load(self, value: Any) -> None:
        """Shows what the draft holds, or None."""

    @abstractmethod
    def read(self, posted: Posted) -> None: ...

    @abstractmethod
    def state(self) -> object:
        """Equal after `load` and `read` if nothing was touched, in which case the draft's own spelling stays."""

    @abstractmethod
    def value(self) -> Any:
        """What the draft is to hold, or None. Raises Invalid for what it can't."""

    @property
    def help(self) -> str:
        return re.sub("`(.*?)`", r"“\1”", self.field.help)

    @property
    def path(self) -> str:
        return f"designer/controls/{self.template}.html"


def options_html(groups: Mapping[str, Mapping[str, str]], chosen: str, label: str = "") -> SafeString:
    """A select's options, with the chosen one added if it is not among them.

    A mapper repeats hundreds of options in each of hundreds of rows, which is too much for a template.
    """
    if not any(chosen in options for options in groups.values()):
        groups = {**groups, "": {**groups.get("", {}), chosen: label or chosen}}
    html = "".join(_group(name, tuple(options.items())) for name, options in groups.items() if options)
    option = f'<option value="{escape(chosen)}"'
    return SafeString(html.replace(f"{option}>", f"{option} selected>", 1))


@lru_cache(maxsize=64)
def _group(name: str, options: tuple[tuple[str, str], ...]) -> str:
    html = "".join(f'<option value="{escape(value)}">{escape(label)}</option>' for value, label in options)
    return f'<optgroup label="{escape(name)}">{html}</optgroup>' if name else html
