"""Which fields the records of each step have: from the step's definition, and where that doesn't say, from Try."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import date, datetime
from decimal import Decimal
from itertools import islice
from typing import TYPE_CHECKING, Any

from console.flows.dry_run import Sample
from console.flows.records.values import is_empty
from console.flows.schemas import UNKNOWN, FieldType, Schema, Schemas
from console.integrations.designer import field_refs
from console.integrations.designer.conversions import CONVERSIONS
from console.integrations.designer.field_refs import Path, Pick
from console.integrations.designer.step_paths import StepPath

if TYPE_CHECKING:
    from console.integrations.designer.draft import Draft

Fields = dict[Path, str]  # each with its kind: text, number, time, boolean, or empty if that is not known

MAX_FIELDS = 1000
MAX_DEPTH = 3
_KINDS = {str: "text", int: "number", Decimal: "number", date: "time", datetime: "time", bool: "boolean"}


def schemas(draft: "Draft", samples: Mapping[str, Sample] | None = None) -> Schemas:
    """Of every source. With `samples`, what they add to a step's definition is noted on the way."""
    found = Schemas()
    for place in draft.places:
        for source, declared in _declared(draft, place, found).items():
            if samples and source in samples:
                _learn(draft, source, declared, samples[source])
            found[source] = _with_findings(declared, _stored(draft, source)) if source in draft.findings else declared
        if mapper := place.mapper:
            found[place.id] = _converted(found[place.id], place.step.get(mapper.name, {}))
    return found


def paths_in(schema: Schema) -> Fields:
    return {
        (name, *path): kind
        for name, each in schema.fields.items()
        for path, kind in {(): each.kind, **each.parts}.items()
    }


def kind_after(pick: Pick, kind: str) -> str:
    for key, _ in pick.conversions:
        kind = CONVERSIONS[key].gives or kind
    return kind


def note(draft: "Draft", source: str, fields: Fields) -> None:
    draft.findings[source] = [[list(path), kind] for path, kind in islice(fields.items(), MAX_FIELDS)]


def learn(draft: "Draft", samples: Mapping[str, Sample]) -> None:
    draft.schemas = schemas(draft, samples)
    draft.keep_findings()


def _declared(draft: "Draft", place: StepPath, earlier: Schemas) -> dict[str, Schema]:
    if isinstance(step := draft.survey.steps.get(place.id), place.model):
        return {place.id: step.output_schema(earlier), f"{place.id}.rejected": step.rejected_schema(earlier)}
    return {place.id: earlier[place.source] if place.model.keeps_fields else UNKNOWN}  # it is not filled in yet


def _learn(draft: "Draft", source: str, declared: Schema, sample: Sample) -> None:
    """Fields that a step takes over from its source are left out, and so follow later changes to that source."""
    names = [name for name in sample.fields if declared.is_complete or name not in declared.fields]
    if sample.records:
        note(draft, source, dict(_found(names, sample.records, ())))
    elif sample.fields and [path[0] for path in _stored(draft, source) if len(path) == 1] != names:
        note(draft, source, {(name,): "" for name in names})


def _stored(draft: "Draft", source: str) -> Fields:
    return {tuple(path): kind for path, kind in draft.findings.get(source, [])}


def _with_findings(declared: Schema, tried: Fields) -> Schema:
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
        pick, tried = field_refs.from_template(value) if isinstance(value, str) else None, schema.type_of(name)
        fields[name] = tried._replace(kind=kind_after(pick or Pick(), tried.kind))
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
