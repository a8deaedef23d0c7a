"""The base of the editor's forms, each of which edits one section of a schedule's definition."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.http import QueryDict

from console.common.errors import Problem

Fields = dict[str, Any]


class SectionForm(forms.Form):
    """The fields for one part of a definition. Each is named for its path there: `days_every` for `days.every`."""

    use_required_attribute = False

    def __init__(self, data: QueryDict | None, opened: Fields | None, prefix: str | None = None) -> None:
        self.opened = opened
        self.blanks: list[Problem] = []
        super().__init__(data, prefix=prefix, initial=_as_text(self.shown(opened)) if opened else None)

    def shown(self, opened: Fields) -> Fields:
        """The values that the fields start with."""
        return opened

    def entered(self) -> Fields:
        """What the fields now say, as the schema takes it."""
        return {name: self.typed(name) for name in self.fields}

    def document(self) -> Fields:
        """Fields can't hold every spelling, such as the order of a list, so an untouched part is kept as it came."""
        return self.opened if self.opened and not self.has_changed() else self.entered()

    def typed(self, name: str) -> Any:
        """A required field that is in use but blank is noted: the schema would take it for one that isn't in use."""
        field = self.fields[name]
        value = field.to_python(self[name].data)
        if field.required and not str(value).strip():
            self.blanks.append(Problem(name, str(field.error_messages["required"])))
        return value

    def field_at(self, path: str) -> forms.BoundField | None:
        """The field at this path, or else the first one under it or the nearest one above it."""
        name = path.replace(".", "_")
        while name and name not in self.fields:
            below = next((field for field in self.fields if field.startswith(f"{name}_")), None)
            name = below or name.rpartition("_")[0]
        return self[name] if name else None


def _as_text(values: Mapping[str, Any]) -> Fields:
    return {
        name: value if isinstance(value, bool) else list(map(str, value)) if isinstance(value, list) else str(value)
        for name, value in values.items()
    }
