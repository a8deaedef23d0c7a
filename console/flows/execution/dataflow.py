"""Which steps of a compiled flow use which records and parameters."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, Protocol, TypeVar

from console.flows.expressions.notes import Path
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

    @property
    def named_fields(self) -> Sequence[str]: ...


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
        used = {".".join(map(str, path[:3])) for path in self.all_uses}
        return used.union(*self.sources.values())

    def users(self, parameter: str) -> list[S]:
        """The steps whose expressions use that parameter."""
        return [step for step in self.steps if any(path[:2] == ("params", parameter) for path in self.uses(step))]

    @cached_property
    def uploads(self) -> dict[str, list[str]]:
        """By step id, the file parameters that the step uses."""
        found: dict[str, list[str]] = {}
        for name, parameter in self.parameters.items():
            for step in self.users(name) if parameter.is_file else ():
                found.setdefault(step.id, []).append(name)
        return found

    @cached_property
    def comma_fields(self) -> dict[str, set[str]]:
        """By the id of each step with expressions, the fields that they read with a decimal comma, casefolded."""
        return {
            id: {field.casefold() for template in templates for field in template.comma_fields}
            for id, templates in self.templates.items()
        }

    def indexed_fields(self, id: str) -> set[str]:
        """The fields of that step's records that later steps take an item or the length of, as in row.tag[0]."""
        return {
            field
            for step, owners in self._with_names_for(id)
            for template in self.templates.get(step.id, ())
            for name, field in template.as_lists
            if name in owners
        }

    def expects(self, id: str, fields: Sequence[str], has_records: bool) -> bool | None:
        """True if a later step names one of those fields of that step's records, or would fail if they were wrong.

        False if steps name only others and would not miss them, for their defaults or for want of records. Else None.
        """
        required: list[str] = []
        optional: list[str] = []
        for step, owners in self._with_names_for(id):
            if "row" in owners and step.type == "sql_write":
                return True
            required += step.named_fields if "row" in owners else ()
            for template in self.templates.get(step.id, ()):
                required += (name for owner, name in template.fields if owner in owners)
                optional += (name for owner, name in template.optional_fields if owner in owners)
        if not set(map(str.casefold, fields)).isdisjoint(map(str.casefold, required + optional)):
            return True
        return False if (optional or required) and not (required and has_records) else None

    def _with_names_for(self, id: str) -> Iterator[tuple[S, set[str]]]:
        """Each step, with the names under which it sees that step's records."""
        carrying = {id}
        loops: list[tuple[int, bool]] = []  # those around the step: how deep each is, and whether it takes the records
        for step, depth in self.outline:
            loops = [loop for loop in loops if loop[0] < depth]
            sources = [name.partition(".")[0] for name in self.sources.get(step.id, ())]
            takes = not carrying.isdisjoint(sources)
            yield step, carrying | {"row"} if takes or (loops and loops[-1][1] and not sources) else carrying
            if step.type == "for_each":
                loops.append((depth, takes))
            if takes and step.type not in ("map", "summarize", "http"):  # whose records have fields of their own
                carrying.add(step.id)

    @cached_property
    def all_uses(self) -> set[Path]:
        return {path for step in self.steps for path in self.uses(step)}

    def uses(self, step: S) -> list[Path]:
        """The names that the step's expressions refer to."""
        return [path for template in self.templates.get(step.id, ()) for path in template.uses]
