"""Where steps stand in a draft. A place's path is the one that problems use: `steps.2.then.0`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from console.flows.fields import FormField, Kind
from console.flows.registry import STEPS
from console.flows.step import Category, Step

Data = dict[str, Any]


@dataclass(frozen=True, eq=False)
class StepPath:
    step: Data
    siblings: list[Data]
    branch: str  # the path of `siblings`
    index: int
    parent: "StepPath | None"

    @property
    def path(self) -> str:
        return f"{self.branch}.{self.index}"

    @property
    def id(self) -> str:
        return str(self.step["id"])

    @property
    def model(self) -> type[Step]:
        return STEPS[self.step["type"]]

    @property
    def title(self) -> str:
        return self.model.title

    @property
    def icon(self) -> str:
        return self.model.icon

    @property
    def group(self) -> str:
        return self.model.group.name.lower()

    @property
    def depth(self) -> int:
        return self.parent.depth + 1 if self.parent else 0

    @property
    def source(self) -> str:
        return self.given(Kind.SOURCE)

    @property
    def mapper(self) -> FormField | None:
        """The field that lists the fields of the step's records, if the step has one."""
        shapes = self.model.group is Category.SHAPE
        return next((field for field in self.fields(Kind.MAPPING) if shapes and field.per_record), None)

    def fields(self, kind: Kind) -> list[FormField]:
        return [field for field in self.model.form() if field.kind is kind]

    def given(self, kind: Kind) -> str:
        """What the step's first field of this kind holds."""
        return next((self.step.get(field.name, "") for field in self.fields(kind)), "")

    def inside(self) -> Iterator["StepPath"]:
        for field in self.fields(Kind.STEPS):
            yield from walk(self.step.get(field.name, []), f"{self.path}.{field.name}", self)


def walk(steps: list[Data], branch: str = "steps", parent: StepPath | None = None) -> Iterator[StepPath]:
    """Every step, in the order in which they are read."""
    for index, step in enumerate(steps):
        yield (place := StepPath(step, steps, branch, index, parent))
        yield from place.inside()
