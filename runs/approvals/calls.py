"""A call of an operation as JSON, so that it can be made again once it is approved."""

from collections.abc import Callable, Mapping
from copy import copy
from functools import cache
from inspect import signature
from typing import Any, NamedTuple, get_type_hints

from django.apps import apps
from django.db.models import Model
from django.utils.module_loading import import_string
from pydantic import TypeAdapter

from console.accounts.models import User
from console.common.errors import existing
from console.integrations import deployments
from console.integrations.models import Deployment

# These are about the request, and not about the change. `seen` gives way to the change's bases.
OF_THE_REQUEST = {"by", "seen", "place", "standing"}

Operation = Callable[..., Any]


class StoredCall(NamedTuple):
    operation: str  # its dotted path
    arguments: dict[str, Any]

    @classmethod
    def of(cls, operation: Operation, arguments: Mapping[str, Any]) -> "StoredCall":
        kept = {
            name: _stored(operation, name, value) for name, value in arguments.items() if name not in OF_THE_REQUEST
        }
        return cls(f"{operation.__module__}.{operation.__name__}", kept)

    def ready(self) -> Callable[[User], object]:
        """Raises NotFound if a row that it names has gone."""
        operation = import_string(self.operation)
        arguments = {name: _restored(operation, name, *stored) for name, stored in self.arguments.items()}
        return lambda by: operation(**arguments, by=by)


def named_arguments(operation: Operation, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """Rows are copied, since deleting one clears its id."""
    given = signature(operation).bind(*args, **kwargs).arguments
    return {name: copy(value) if isinstance(value, Model) else value for name, value in given.items()}


def _stored(operation: Operation, name: str, value: Any) -> tuple[str, Any]:
    if isinstance(value, Deployment):  # which has no id until something is first done to it
        return "deployment", [value.integration.code, value.runtime.code, value.integration_id]
    if isinstance(value, Model):
        return "row", [value._meta.label, value.pk]
    if name == "accepted":
        return "plain", value if isinstance(value, bool) else list(value)
    if isinstance(value, Mapping) and all(isinstance(each, Model) for each in value.values()):
        return "rows", {key: _stored(operation, name, row) for key, row in value.items()}
    return "value", _adapter(operation, name).dump_python(value, exclude_unset=True, by_alias=True, warnings=False)


def _restored(operation: Operation, name: str, kind: str, stored: Any) -> Any:
    match kind:
        case "deployment":
            found = deployments.find(*stored[:2])
            return existing(found if found.integration_id == stored[2] else None, "The integration has been deleted.")
        case "row":
            model = apps.get_model(stored[0])
            row = model._default_manager.filter(pk=stored[1]).first()
            return existing(row, f"The {model._meta.verbose_name} has been deleted.")
        case "plain":
            return stored
        case "rows":
            return {key: _restored(operation, name, *row) for key, row in stored.items()}
    return _adapter(operation, name).validate_python(stored)


@cache
def _adapter(operation: Operation, name: str) -> TypeAdapter[Any]:
    return TypeAdapter(get_type_hints(operation, include_extras=True)[name])
