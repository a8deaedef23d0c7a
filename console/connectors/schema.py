"""A connection type's settings as a flat list, each named by its dotted path, such as `auth.token`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from pydantic import BaseModel, SecretStr

from console.flows.fields import FormField, Kind, form_of, tag_of

COMMON = {"type", "code", "name", "granted_to"}


@cache
def flat_form(declaration: type[BaseModel]) -> list[FormField]:
    """A union gives a GROUP field for its tag, such as `auth.kind`, and then the fields of all its members."""
    return list(_flattened(declaration, "", None))


def applies(field: FormField, document: Mapping[str, Any]) -> bool:
    """False for a field of a union's member that the document has not chosen."""
    return field.when is None or read(document, field.when[0]) == field.when[1]


def secrets_in(settings: BaseModel) -> dict[str, str]:
    document = settings.model_dump()
    found = {field.name: read(document, field.name) for field in flat_form(type(settings))}
    return {path: value.get_secret_value() for path, value in found.items() if isinstance(value, SecretStr) and value}


def read(document: Any, path: str) -> Any:
    for part in path.split("."):
        document = document.get(part) if isinstance(document, Mapping) else None
    return document


def updated(document: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """A copy with these values at their paths. None takes a value out."""
    copy = dict(document)
    for path, value in values.items():
        head, _, rest = path.partition(".")
        if rest:
            if isinstance(inner := copy.get(head, {}), Mapping) and (inner or value is not None):
                copy[head] = updated(inner, {rest: value})
        elif value is None:
            copy.pop(head, None)
        else:
            copy[head] = value
    return copy


def _flattened(model: type[BaseModel], prefix: str, when: tuple[str, str] | None) -> Iterator[FormField]:
    declared = {field.attribute for field in form_of(model)} | (set(tag_of(model)) if prefix else COMMON)
    if missed := model.model_fields.keys() - declared:  # a secret among them would be neither stored nor redacted
        raise TypeError(f"Declare {model.__name__}.{min(missed)} with setting().")
    for field in form_of(model):
        path = prefix + field.name
        if field.kind is not Kind.GROUP:
            yield replace(field, name=path, when=when)
        elif len(field.parts) == 1:
            yield from _flattened(field.parts[0], f"{path}.", when)
        else:
            [(name, default)] = tag_of(type(field.default) if field.default else field.parts[0]).items()
            yield replace(field, name=f"{path}.{name}", default=default, when=when)
            for tag, part in field.variants.items():
                yield from _flattened(part, f"{path}.", (f"{path}.{name}", tag))
