"""Which names are in scope for a step's expressions, known before anything runs."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from console.common.wording import no_such, quoted
from console.flows.expressions.access import ORIGIN_PARTS
from console.flows.expressions.notes import Path
from console.flows.host import RunFacts
from console.flows.records.results import SIDES
from console.flows.records.schemas import UNKNOWN, Schema
from console.flows.step import Step

RUN_PARTS = RunFacts.__struct_fields__
RECORD_PARTS = ("count", "first", "records")


def parts_of(step: type[Step]) -> tuple[str, ...]:
    """What may follow a step's id and a dot."""
    rejected = ("rejected",) if "on_error" in step.model_fields else ()
    return (*(RECORD_PARTS if step.gives_records else ("count",)), *rejected, *step.sides, *step.offers)


@dataclass(frozen=True, slots=True)
class NameScope:
    parameters: Collection[str]
    steps: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # the earlier ones, each with its parts
    names: frozenset[str] = frozenset()  # `row`, and any that the step adds
    row: Schema = UNKNOWN

    def with_step(self, id: str, parts: tuple[str, ...]) -> "NameScope":
        return replace(self, steps={**self.steps, id: parts})

    def with_names(self, names: Collection[str], row: Schema) -> "NameScope":
        """`row` counts only if it is among the names. Otherwise it stays that of the loop around the step."""
        return replace(self, names=self.names.union(names), row=row if "row" in names else self.row) if names else self

    @property
    def sources(self) -> list[str]:
        """What `from` may name."""
        return [
            name
            for id, parts in self.steps.items()
            for name, part in [(id, "records"), *((f"{id}.{side}", side) for side in SIDES)]
            if part in parts
        ]

    def source_fault(self, source: str) -> str | None:
        if source in self.sources:
            return None
        if source in self.steps:
            return f"The step {quoted(source)} gives no records."
        return no_such("earlier step", source, self.sources)

    def fault(self, path: Path) -> str | None:
        """Why an expression can't use this name here, if it can't."""
        name, *rest = path
        if name in self.names:
            return None
        if name == "params":
            known = not rest or rest[0] in self.parameters
            return None if known else no_such("parameter", rest[0], self.parameters)
        if name == "run":
            return _part_fault(name, rest, RUN_PARTS)
        if name in ("row", "origin"):
            if "row" in self.names:
                return _part_fault(name, rest, ORIGIN_PARTS)
            return f"There is no “{name}” here, since this is worked out once and not for each record."
        if name not in self.steps:
            hint = f" For a field, write row.{name}." if "row" in self.names else ""
            return no_such("earlier step or name", name, ["params", "run", *sorted(self.names), *self.steps]) + hint
        if rest and rest[0] in SIDES and rest[0] in self.steps[name]:
            return _part_fault(f"{name}.{rest[0]}", rest[1:], RECORD_PARTS)
        return _part_fault(name, rest, self.steps[name])


def _part_fault(name: str, rest: list[str], parts: tuple[str, ...]) -> str | None:
    if not rest:
        return f"Say which part of “{name}” is meant: {', '.join(f'{name}.{part}' for part in parts)}."
    return None if rest[0] in parts else no_such(f"part of “{name}”", rest[0], parts)
