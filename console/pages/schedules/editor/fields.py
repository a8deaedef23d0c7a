"""The editor's controls. They gather what was typed, and leave the judging of it to the schema."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from django import forms
from django.forms.utils import flatatt
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

_LINE_BREAK = re.compile(r"\r\n?|\n")


class TextField(forms.CharField):
    """One line. A browser would drop a line break from it, and so run two values together."""

    line_break = " "
    control: type[forms.Widget] = forms.TextInput

    def __init__(
        self, label: str, initial: str = "", *, if_blank: str = "", help_text: str = "", attrs: Mapping[str, Any] = {}
    ) -> None:
        super().__init__(
            label=label,
            initial=initial,
            widget=self.control({"aria-label": label, **attrs}),
            required=bool(if_blank),
            error_messages={"required": if_blank},
            help_text=help_text,
        )

    def to_python(self, value: Any) -> str:
        return _LINE_BREAK.sub(self.line_break, value or "")

    def prepare_value(self, value: Any) -> str:
        return self.to_python(value)

    def has_changed(self, initial: Any, data: Any) -> bool:
        return self.to_python(initial) != self.to_python(data)


class TextAreaField(TextField):
    control = forms.Textarea
    line_break = "\n"


def number(label: str, initial: str, *, required: bool = True) -> TextField:
    """Not of the browser's number type, which sends nothing at all when it can't read what was typed."""
    return TextField(label, initial, if_blank="Enter a number." if required else "", attrs={"inputmode": "numeric"})


def time_of_day(label: str, initial: str) -> TextField:
    return TextField(label, initial, if_blank="Enter a time.", attrs={"type": "time"})


def moment(label: str) -> TextField:
    return TextField(label, if_blank="Choose both a date and a time.", attrs={"type": "datetime-local", "step": 1})


class Options(forms.Widget):
    """A drop-down list, radio buttons or tick boxes.

    A value that the schema allows but the list doesn't offer is added to it, worded by `naming`, so that it isn't
    lost. Drawn without a template for each option, as a schedule of fifty rules has thousands of them.
    """

    def __init__(self, control: str, options: Mapping[Any, str], naming: Callable[[str], str]) -> None:
        super().__init__()
        self.control, self.naming = control, naming
        self.options = {str(value): label for value, label in options.items()}

    def value_from_datadict(self, data: Any, files: Any, name: str) -> Any:
        return data.getlist(name) if self.control == "checkbox" else data.get(name)

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        chosen = value if isinstance(value, list) else [value or ""]
        options = self.options | {extra: self.naming(extra) for extra in chosen if extra not in self.options}
        flat = flatatt(self.build_attrs(self.attrs, attrs))
        if self.control == "select":
            rows = ((key, " selected" * (key in chosen), label) for key, label in options.items())
            listed = format_html_join("", '<option value="{}"{}>{}</option>', rows)
            return format_html('<select name="{}"{}>{}</select>', name, flat, listed)
        boxes = ((self.control, name, key, " checked" * (key in chosen), label) for key, label in options.items())
        listed = format_html_join("", '<label><input type="{}" name="{}" value="{}"{}>{}</label>', boxes)
        return format_html(
            '<div role="{}"{}>{}</div>', "radiogroup" if self.control == "radio" else "group", flat, listed
        )


class ChoiceField(forms.Field):
    """A drop-down list or, given a `look`, radio buttons. It starts on its first option, unless told otherwise."""

    def __init__(
        self,
        label: str,
        options: Mapping[Any, str],
        initial: object = None,
        *,
        look: str = "",
        naming: Callable[[str], str] = str,
        if_blank: str = "",
        **kwargs: Any,
    ) -> None:
        widget = Options("radio" if look else "select", options, naming)
        widget.attrs = {"aria-label": label, "class": look or None}
        initial = next(iter(options)) if initial is None else initial
        super().__init__(label=label, widget=widget, initial=str(initial), required=bool(if_blank), **kwargs)
        self.error_messages["required"] = if_blank

    def to_python(self, value: Any) -> str:
        return value or ""


class Ticks(forms.Field):
    def __init__(
        self,
        label: str,
        options: Mapping[Any, str],
        initial: Iterable[str] = (),
        *,
        look: str = "chips",
        naming: Callable[[str], str] = str,
    ) -> None:
        widget = Options("checkbox", options, naming)
        widget.attrs = {"aria-label": label, "class": look}
        super().__init__(label=label, widget=widget, initial=list(initial), required=False)

    def has_changed(self, initial: Any, data: Any) -> bool:
        return set(initial) != set(data)
