"""An object of the parent's, as a child sees it. A Protocol says what it has, so a new member needs no change here.

A property whose type is another Protocol is proxied in turn, any other is copied once, and methods run in the parent.
"""

from functools import cache, partial
from inspect import getmembers
from typing import Any, get_type_hints

from console.isolation.tasks import Parent

Copied = tuple[dict[str, Any], dict[str, "Copied"]]  # values, and the parts that have values of their own


def copy_properties(original: object, protocol: type) -> Copied:
    values, parts = _properties(protocol)
    return (
        {name: getattr(original, name) for name in values},
        {name: copy_properties(getattr(original, name), part) for name, part in parts.items()},
    )


class Proxy:
    def __init__(self, parent: Parent, copied: Copied = ({}, {}), path: str = "") -> None:
        values, parts = copied
        self._parent, self._path = parent, path
        vars(self).update(values, **{name: Proxy(parent, part, f"{path}{name}.") for name, part in parts.items()})

    def __getattr__(self, method: str) -> Any:
        if method.startswith("_"):
            raise AttributeError(method)
        return partial(self._parent.call, self._path + method)


@cache
def _properties(protocol: type) -> tuple[list[str], dict[str, type]]:
    members = getmembers(protocol, lambda member: isinstance(member, property))
    types = {name: get_type_hints(member.fget)["return"] for name, member in members}
    parts = {name: each for name, each in types.items() if getattr(each, "_is_protocol", False)}
    return [name for name in types if name not in parts], parts
