"""Finds the types of connection: each is a folder here, with a subclass of `ConnectionType` in `declaration.py`."""

import pkgutil
from collections.abc import Collection
from functools import cache
from importlib import import_module
from importlib.util import find_spec

from console import connectors
from console.connectors.base import ConnectionType


@cache
def all_types() -> dict[str, type[ConnectionType]]:
    """Every type by its `type`, in the order of their labels."""
    found = {
        member
        for folder in pkgutil.iter_modules(connectors.__path__, f"{connectors.__name__}.")
        if folder.ispkg and find_spec(name := f"{folder.name}.declaration")
        for member in vars(import_module(name)).values()
        if isinstance(member, type) and issubclass(member, ConnectionType) and hasattr(member, "label")
    }
    return {member.model_fields["type"].default: member for member in sorted(found, key=lambda member: member.label)}


@cache
def load_drivers(type: str) -> None:
    """Imports what connections of this type may need, for the processes that are forked from this one to share."""
    folder = import_module(all_types()[type].__module__.rpartition(".")[0])
    for module in pkgutil.walk_packages(folder.__path__, f"{folder.__name__}."):
        import_module(module.name)
    all_types()[type].preload()


def accepted(asked: Collection[str]) -> list[str]:
    """The types that will do where these types, or families of them, are asked for."""
    return [name for name, declaration in all_types().items() if name in asked or declaration.family in asked]
