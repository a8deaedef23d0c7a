"""Which fields the records of each step have: from the step's definition, and where that doesn't say, from Try."""

from collections.abc import Container, Iterable, Iterator, Mapping
from datetime import date, datetime
from decimal import Decimal
from itertools import islice
from typing import Any

from console.db.optimistic_locking import digest
from console.flows.checks.survey import Survey
from console.flows.dry_run import Sample
from console.flows.records.schemas import UNKNOWN, FieldType, Schema, Schemas
from console.flows.records.values import is_empty
from console.integrations.designer import field_refs
from console.integrations.designer.field_refs import Path
from console.integrations.designer.models import Findings
from console.integrations.designer.step_tree import Data, StepNode
from console.integrations.models import Integration

Fields = dict[Path, str]  # each with its kind: text, number, time, boolean, or empty if that is not known

MAX_FIELDS = 1000
MAX_DEPTH = 3
_KINDS = {str: "text", int: "number", Decimal: "number", date: "time", datetime: "time", bool: "boolean"}


class InferredFields:
    """The names and kinds of the fields that dry runs have seen, by source."""

    def __init__(self, integration: Integration) -> None:
        self._id = integration.pk
        self._stored: Data = Findings.objects.filter(pk=self._id).values_list("fields", flat=True).first() or {}
        self._by_source = dict(self._stored)

    def schemas(self, nodes: Iterable[StepNode], survey: Survey, samples: Mapping[str, Sample]) -> Schemas:
        """The schema of every source. Fields that `samples` add to a step's definition are noted on the way."""
        found = Schemas()
        for node in nodes:
            for source, declared in _declared(survey, node, found).items():
                if source in samples:
                    self._infer(source, declared, samples[source])
                found[source] = _with_inferred(declared, self._of(source)) if source in self._by_source else declared
            if mapper := node.mapper:
                found[node.id] = _converted(found[node.id], node.step.get(mapper.name, {}))
        return found

    @property
    def version(self) -> str:
        """Tells a page whether its pickers are behind."""
        return digest(sorted(self._by_source.items()))

    def note(self, source: str, fields: Fields) -> None:
        self._by_source[source] = [[list(path), kind] for path, kind in islice(fields.items(), MAX_FIELDS)]

    def copy(self, old: str, new: str) -> None:
        if old in self._by_source:
            self._by_source[new] = self._by_source[old]

    def save(self, step_ids: Container[str]) -> None:
        self._by_source = {name: each for name, each in self._by_source.items() if name.partition(".")[0] in step_ids}
        if self._by_source != self._stored:
            Findings.objects.update_or_create(integration_id=self._id, defaults={"fields": self._by_source})
            self._stored = dict(self._by_source)

    def _of(self, source: str) -> Fields:
        return {tuple(path): kind for path, kind in self._by_source.get(source, [])}

    def _infer(self, source: str, declared: Schema, sample: Sample) -> None:
        """Fields that a step takes over from its source are left out, and so follow later changes to that source."""
        names = [name for name in sample.fields if declared.is_complete or name not in declared.fields]
        if sample.records:
            self.note(source, dict(_found(names, sample.records, ())))
        elif sample.fields and [path[0] for path in self._of(source) if len(path) == 1] != names:
            self.note(source, {(name,): "" for name in names})


def _declared(survey: Survey, node: StepNode, earlier: Schemas) -> dict[str, Schema]:
    if isinstance(step := survey.steps.get(node.id), node.model):
        return step.schemas(earlier)
    return {node.id: earlier[node.source] if node.model.keeps_fields else UNKNOWN}  # it is not filled in yet


def _with_inferred(declared: Schema, tried: Fields) -> Schema:
    """Try can add a field only where the definition leaves room for one."""
    parts: dict[str, Fields] = {}
    for path, kind in tried.items():
        parts.setdefault(path[0], {})[path[1:]] = kind
    types = {name: FieldType(inner.pop((), ""), inner) for name, inner in parts.items()}
    fields = {name: each if any(each) else types.get(name, each) for name, each in declared.fields.items()}
    return Schema(fields if declared.is_complete else fields | types | fields)


def _converted(schema: Schema, values: Mapping[str, Any]) -> Schema:
    """A map's conversions say what kind each field is."""
    fields = {}
    for name, value in values.items():
        ref, tried = field_refs.from_template(value) if isinstance(value, str) else None, schema.type_of(name)
        fields[name] = tried._replace(kind=ref.kind_after(tried.kind)) if ref else tried
    return Schema(fields)


def _found(names: Iterable[str], records: list[dict[str, Any]], above: Path) -> Iterator[tuple[Path, str]]:
    for name in islice(names, MAX_FIELDS):
        values = [record[name] for record in records if not is_empty(record.get(name))]
        kinds = {_KINDS.get(type(value), "") for value in values}
        yield (*above, name), kinds.pop() if len(kinds) == 1 else ""
        if len(above) + 1 < MAX_DEPTH and (objects := [value for value in values if type(value) is dict]):
            # Only names that most of the objects share: others may be values, such as addresses used as keys.
            inner = dict.fromkeys(key for each in objects for key in islice(each, MAX_FIELDS))
            shared = [key for key in inner if sum(key in each for each in objects) * 2 > len(objects)]
            yield from _found(shared, objects, (*above, name))
