"""Shorthands: a few plain answers that stand for a connection's technical settings.

Only the settings are stored. The form finds the answers again in them, and otherwise shows them in full.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, ClassVar

from console.common.errors import Invalid
from console.common.validation import Document, parse
from console.connectors.schema import read, updated
from console.flows.fields import form_of


class Shorthand(Document):
    """Its own fields, declared with `setting`, are sent beside the connection's, with its name as `kind`."""

    kind: ClassVar[str]
    label: ClassVar[str]
    note: ClassVar[str] = ""  # what to get from the other system first
    fixed: ClassVar[Mapping[str, Any]] = {}  # settings by path, where None is the default
    makes: ClassVar[str] = ""  # the path of the setting that is made of its fields

    def made(self) -> str:
        """Raises Invalid if the fields don't go together."""
        return ""

    @classmethod
    def fields_in(cls, made: str) -> dict[str, Any]:
        """The reverse of `made`. It may guess, or raise ValueError, since its answer is checked."""
        return {}

    @classmethod
    def stands_for(cls, path: str) -> bool:
        return path == cls.makes or path in cls.fixed

    @classmethod
    def settings_for(cls, document: Mapping[str, Any]) -> dict[str, Any]:
        given = {field.name: document.get(field.name) for field in form_of(cls)}
        answers = parse(cls, {name: value for name, value in given.items() if value != ""})
        return {**cls.fixed, cls.makes: answers.made()} if cls.makes else dict(cls.fixed)


def expanded(shorthands: Sequence[type[Shorthand]], document: dict[str, Any]) -> dict[str, Any]:
    """With the settings that its `kind` stands for, in place of that and its fields."""
    if not (shorthands and document.get("kind")):
        return document
    if not (chosen := named(shorthands, document["kind"])):
        raise Invalid.at("kind", f"This must be one of {', '.join(each.kind for each in shorthands)}.")
    settings = chosen.settings_for(document)
    for path, value in settings.items():
        if (given := read(document, path)) and given != value:
            raise Invalid.at(path, f"With the kind “{chosen.kind}”, leave this out.")
    return updated(document, dict.fromkeys(["kind", *(field.name for field in form_of(chosen))]) | settings)


def recognised(shorthands: Sequence[type[Shorthand]], document: Mapping[str, Any]) -> dict[str, Any]:
    """The `kind` and fields that give exactly these settings, if any do."""
    for shorthand in shorthands:
        with suppress(ValueError, Invalid):
            fields = shorthand.fields_in(read(document, shorthand.makes) or "")
            settings = shorthand.settings_for(fields)
            if all((read(document, path) or None) == (value or None) for path, value in settings.items()):
                return {"kind": shorthand.kind, **fields}
    return {}


def named(shorthands: Sequence[type[Shorthand]], kind: object) -> type[Shorthand] | None:
    return next((each for each in shorthands if each.kind == kind), None)
