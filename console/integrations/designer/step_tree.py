"""A draft's steps as a tree. A node's path, such as `steps.2.then.0`, is the one that problems use."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from console.flows.fields import FormField, Kind
from console.flows.registry import STEPS
from console.flows.step import Category, Step, step_name

Data = dict[str, Any]


@dataclass(frozen=True, eq=False)
class StepNode:
    step: Data
    siblings: list[Data]
    branch: str  # the path of `siblings`
    index: int
    parent: "StepNode | None"

    @property
    def path(self) -> str:
        return f"{self.branch}.{self.index}"

    @property
    def id(self) -> str:
        return str(self.step["id"])

    @property
    def name(self) -> str:
        return step_name(self.step)

    @property
    def model(self) -> type[Step]:
        return STEPS[self.step["type"]]

    @property
    def title(self) -> str:
        return self.model.title

    @property
    def subtitle(self) -> str:
        """Its kind, unless its name says so."""
        return "" if self.name.startswith(self.title) else self.title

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
    def row_source(self) -> str:
        """The source whose records its per-record fields see as `row`."""
        return str(self.step.get(self.model.row_from, "")) if self.model.row_from else self.source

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

    def inside(self) -> Iterator["StepNode"]:
        for field in self.fields(Kind.STEPS):
            yield from walk(self.step.get(field.name, []), f"{self.path}.{field.name}", self)


def walk(steps: list[Data], branch: str = "steps", parent: StepNode | None = None) -> Iterator[StepNode]:
    """Every step, depth first."""
    for index, step in enumerate(steps):
        yield (node := StepNode(step, steps, branch, index, parent))
        yield from node.inside()
