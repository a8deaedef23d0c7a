"""One file for each type of connection. A subclass of `ConnectionType` in this package is found by itself."""

import pkgutil
from collections.abc import Collection
from functools import cache
from importlib import import_module

from console.connections.base import ConnectionType


@cache
def all_types() -> dict[str, type[ConnectionType]]:
    """Every type by its `type`, in the order of their labels."""
    found = {
        member
        for module in pkgutil.iter_modules(__path__, f"{__name__}.")
        for member in vars(import_module(module.name)).values()
        if isinstance(member, type) and issubclass(member, ConnectionType) and hasattr(member, "label")
    }
    return {member.model_fields["type"].default: member for member in sorted(found, key=lambda member: member.label)}


def accepted(asked: Collection[str]) -> list[str]:
    """The types that will do where these types, or families of them, are asked for."""
    return [name for name, declaration in all_types().items() if name in asked or declaration.family in asked]
