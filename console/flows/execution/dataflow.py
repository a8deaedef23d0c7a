"""Which steps of a compiled flow use which records and parameters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, Protocol, TypeVar

from console.flows.expressions.compiler import Path
from console.flows.expressions.watermarks import Handover
from console.flows.parameters import Parameter
from console.flows.tables.uses import TableUse
from console.flows.templates import Template


class StepLike(Protocol):
    """As much of a Step as is needed here. Step itself can't be imported, since its `run` takes a Context."""

    @property
    def id(self) -> str: ...

    @property
    def label(self) -> str: ...

    @property
    def type(self) -> str: ...

    @property
    def sets_aside(self) -> bool: ...


S = TypeVar("S", bound=StepLike)


@dataclass(frozen=True)
class Dataflow(Generic[S]):
    outline: tuple[tuple[S, int], ...]  # every step in order, with how deep it is nested
    parameters: Mapping[str, Parameter]
    watermarks: frozenset[str]  # the parameters that choose which records are read
    from_records: frozenset[str]  # the parameters that are set from records
    handovers: Mapping[str, Handover]  # by step id
    sources: Mapping[str, list[str]]  # by step id
    templates: Mapping[str, Sequence[Template]]  # by step id
    tables: Mapping[str, Sequence[TableUse]]  # by step id

    @cached_property
    def steps(self) -> list[S]:
        return [step for step, _ in self.outline]

    @cached_property
    def labels(self) -> dict[str, str]:
        """By step id."""
        return {step.id: step.label for step in self.steps}

    def label_of(self, source: str) -> str:
        """What messages call the step that gives those records."""
        id, dot, side = source.partition(".")
        return self.labels.get(id, id) + dot + side

    def readers(self, id: str) -> list[S]:
        """The steps that take that step's records."""
        return [step for step in self.steps if id in self.sources.get(step.id, ())]

    def takes(self, side: str) -> bool:
        """Whether any step takes those records, such as STEP.unmatched, as a source or as a list."""
        return side in self._named_sides or f"{side}.records" in self._named_sides

    def mentions(self, side: str) -> bool:
        return any(f"{side}{part}" in self._named_sides for part in ("", ".records", ".first", ".count"))

    @cached_property
    def _named_sides(self) -> set[str]:
        used = {".".join(map(str, path[:3])) for step in self.steps for path in self._uses(step)}
        return used.union(*self.sources.values())

    def users(self, parameter: str) -> list[S]:
        """The steps whose expressions use that parameter."""
        return [step for step in self.steps if any(path[:2] == ("params", parameter) for path in self._uses(step))]

    @cached_property
    def uploads(self) -> dict[str, list[str]]:
        """By step id, the file parameters that the step uses."""
        found: dict[str, list[str]] = {}
        for name, parameter in self.parameters.items():
            for step in self.users(name) if parameter.is_file else ():
                found.setdefault(step.id, []).append(name)
        return found

    def indexed_fields(self, id: str) -> set[str]:
        """The fields of that step's records that later steps take an item or the length of, as in row.tag[0]."""
        carrying, found = {id}, set[str]()
        for step in self.steps:
            takes = not carrying.isdisjoint(name.partition(".")[0] for name in self.sources.get(step.id, ()))
            owners = carrying | {"row"} if takes else carrying
            for template in self.templates.get(step.id, ()):
                found.update(field for name, field in template.as_lists if name in owners)
            if takes and step.type not in ("map", "summarize", "http"):  # whose records have fields of their own
                carrying.add(step.id)
        return found

    def _uses(self, step: S) -> list[Path]:
        return [path for template in self.templates.get(step.id, ()) for path in template.uses]
