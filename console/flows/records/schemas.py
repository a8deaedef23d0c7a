"""Which fields a step's records have, as far as that is known without running it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from console.common.wording import no_such

MAX_FIELDS = 5000  # a lookup can double them, and so a row of lookups could make millions


class FieldType(NamedTuple):
    kind: str = ""  # text, number, time or boolean. Empty if that is not known
    parts: Mapping[tuple[str, ...], str] = {}  # for an object: the path and kind of each field within it


@dataclass(frozen=True)
class Schema:
    fields: Mapping[str, FieldType] = field(default_factory=dict)
    is_complete: bool = True  # otherwise the records may have others too, which only the data can tell

    @classmethod
    def of(cls, names: Iterable[str]) -> "Schema":
        return cls(dict.fromkeys(names, FieldType()))

    def plus(self, more: Mapping[str, FieldType], *, is_complete: bool = True) -> "Schema":
        if len(self.fields) + len(more) > MAX_FIELDS:
            return Schema(self.fields, is_complete=False)
        return Schema({**self.fields, **more}, self.is_complete and is_complete)

    def find(self, name: str) -> str | None:
        """The field that a name means, in its own spelling."""
        return name if name in self.fields else self._spellings.get(name.strip().casefold())

    def type_of(self, name: str) -> FieldType:
        return self.fields.get(self.find(name) or "", FieldType())

    def fault(self, name: str) -> str | None:
        """Why the name can't be used, if it is certain that there is no such field. It may be a path: address.city."""
        if not self.is_complete or self.find(name) or self.find(name.partition(".")[0]):
            return None
        return no_such("field", name, self.fields)

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {name.strip().casefold(): name for name in self.fields}


UNKNOWN = Schema(is_complete=False)


class Schemas(dict[str, Schema]):
    """By the name that `from` would use."""

    def __missing__(self, source: str) -> Schema:
        return UNKNOWN
