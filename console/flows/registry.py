"""Finds every step in `steps/`."""

import pkgutil
from functools import reduce
from importlib import import_module
from operator import or_
from typing import Annotated, Any, get_args

from pydantic import Field

from console.flows import steps
from console.flows.step import Category, Step


def _discover() -> dict[str, type[Step]]:
    found = {}
    for entry in pkgutil.iter_modules(steps.__path__, f"{steps.__name__}."):
        for thing in vars(import_module(entry.name)).values():
            if isinstance(thing, type) and issubclass(thing, Step):
                found.update(dict.fromkeys(get_args(thing.model_fields["type"].annotation), thing))
    return dict(sorted(found.items(), key=lambda item: (list(Category).index(item[1].group), item[0])))


STEPS = _discover()
ANY_STEP: Any = Annotated[reduce(or_, STEPS.values()), Field(discriminator="type")]

for _step in STEPS.values():
    _step.model_rebuild(_types_namespace={"AnyStep": ANY_STEP})
