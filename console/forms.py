"""How forms look, and how a refusal gets to the field that it is about."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.forms.renderers import TemplatesSetting

from console.errors import Problem, Refusal
from console.times import zone_names


class Renderer(TemplatesSetting):
    form_template_name = "components/form.html"
    field_template_name = "components/field.html"


class Form(forms.Form):
    @contextmanager
    def showing_refusals(self) -> Iterator[None]:
        """Turns a refusal in the block into errors on this form, which is then shown again as it was typed."""
        try:
            yield
        except Refusal as refusal:
            for problem in refusal.problems or [Problem("", refusal.detail)]:
                self.add_error(self.field_for(problem.field), problem.message)

    def field_for(self, path: str) -> str | None:
        """The field that shows a problem at this dotted path, or None for the top of the form."""
        return next((name for name in (path, path.partition(".")[0]) if name in self.fields), None)


class ZoneField(forms.ChoiceField):
    def __init__(self, **kwargs: Any) -> None:
        kwargs.setdefault("label", "Time zone")
        super().__init__(choices=lambda: [(name, name.replace("_", " ")) for name in zone_names().values()], **kwargs)
