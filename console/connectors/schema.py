"""A type's declaration as a flat list of settings, each known by its dotted path, such as `auth.token`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from typing import Any, get_args

from pydantic import BaseModel, SecretStr
from pydantic.fields import FieldInfo

COMMON = {"type", "code", "name", "granted_to"}


class Mark(Enum):
    """Says more about a field: `Annotated[str, Mark.ADDRESS]`."""

    ADDRESS = auto()  # decides where secrets are sent, so changing it means typing them again
    LEARNT = auto()  # filled in by Test, and forgotten when the address changes
    KEPT = auto()  # stays as it is stored when it is left out
    MULTILINE = auto()
    RARE = auto()  # few people need it, so the form folds it away


class ChoiceLabels:
    """What the form calls each value of a Literal: `Annotated[Literal["tls"], ChoiceLabels(tls="TLS")]`."""

    def __init__(self, **labels: str) -> None:
        self.labels = labels


@dataclass(frozen=True)
class Setting:
    path: str
    field: FieldInfo
    when: tuple[str, str] | None = None  # inside a union: the path of its tag, and the tag under which this exists
    choices: tuple[tuple[str, str], ...] = ()  # for a union's tag: each member's tag and title

    @property
    def secret(self) -> bool:
        return SecretStr in (self.field.annotation, *get_args(self.field.annotation))

    def marked(self, mark: Mark) -> bool:
        return mark in self.field.metadata

    def label_of(self, choice: str) -> str:
        return next((each.labels[choice] for each in self.field.metadata if isinstance(each, ChoiceLabels)), choice)

    def applies_to(self, document: Mapping[str, Any]) -> bool:
        return self.when is None or read(document, self.when[0]) == self.when[1]


@cache
def outline(declaration: type[BaseModel]) -> list[Setting]:
    return [setting for setting in _walk(declaration, "", None) if setting.path.partition(".")[0] not in COMMON]


def secrets_in(settings: BaseModel) -> dict[str, str]:
    document = settings.model_dump()
    found = {setting.path: read(document, setting.path) for setting in outline(type(settings))}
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


def _walk(model: type[BaseModel], prefix: str, when: tuple[str, str] | None) -> Iterator[Setting]:
    for name, field in model.model_fields.items():
        path = prefix + (field.serialization_alias or name)
        if isinstance(field.discriminator, str):
            tag_path = f"{path}.{field.discriminator}"
            members = {
                get_args(member.model_fields[field.discriminator].annotation)[0]: member
                for member in get_args(field.annotation)
            }
            titles = tuple((tag, member.model_config.get("title") or tag) for tag, member in members.items())
            yield Setting(tag_path, field, when, titles)
            for tag, member in members.items():
                yield from (inner for inner in _walk(member, f"{path}.", (tag_path, tag)) if inner.path != tag_path)
        elif isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            yield from _walk(field.annotation, f"{path}.", when)
        else:
            yield Setting(path, field, when)
