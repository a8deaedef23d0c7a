"""Which fields the records of each step have: from Try, or failing that from the steps themselves."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import date, datetime
from decimal import Decimal
from itertools import islice
from typing import Any

from console.flows.fields import FormField, Kind
from console.flows.step import Group
from console.flows.trial import Sample
from console.flows.values import is_empty
from console.integrations.designer import picks
from console.integrations.designer.conversions import CONVERSIONS
from console.integrations.designer.draft import Draft
from console.integrations.designer.picks import Path, Pick
from console.integrations.designer.places import Place

Fields = dict[Path, str]  # each with its kind: text, number, time, boolean, or empty if that is not known

MOST_FIELDS = 1000
MAX_DEPTH = 3
_KINDS = {str: "text", int: "number", Decimal: "number", date: "time", datetime: "time", bool: "boolean"}


def fields_of(draft: Draft, source: str) -> Fields:
    seen: list[Place] = []
    while (place := draft.by_id.get(source.partition(".")[0])) and place not in seen:
        seen.append(place)
        if source == place.id and (mapper := mapper_of(place)):
            return _mapped(draft, place, mapper)
        if source in draft.findings:
            return _stored(draft, source)
        if source == place.id and not passes_fields_on(place):
            break
        source = place.source
    return {}


def mapper_of(place: Place) -> FormField | None:
    """The field that lists the fields of the step's records, if the step has one."""
    shapes = place.model.group is Group.SHAPE
    return next((field for field in place.fields(Kind.MAPPING) if shapes and field.per_record), None)


def passes_fields_on(place: Place) -> bool:
    """What is assumed of a step until Try shows otherwise."""
    return not place.fields(Kind.CONNECTION) and not mapper_of(place)


def kind_after(pick: Pick, kind: str) -> str:
    for key, _ in pick.conversions:
        kind = CONVERSIONS[key].gives or kind
    return kind


def note(draft: Draft, source: str, fields: Fields) -> None:
    draft.findings[source] = [[list(path), kind] for path, kind in islice(fields.items(), MOST_FIELDS)]


def learn(draft: Draft, samples: Mapping[str, Sample]) -> None:
    """A step that gave just its source's fields gets no entry, and so follows later changes to that source."""
    for source, sample in samples.items():
        place = draft.by_id[source.partition(".")[0]]
        before = samples.get(place.source)
        if passes_fields_on(place) and before and before.fields == sample.fields:
            draft.findings.pop(source, None)
        elif sample.records:
            note(draft, source, dict(_found(sample.fields, sample.records, ())))
        elif sample.fields and [path[0] for path in _stored(draft, source) if len(path) == 1] != sample.fields:
            note(draft, source, {(name,): "" for name in sample.fields})
    draft.keep_findings()


def _stored(draft: Draft, source: str) -> Fields:
    return {tuple(path): kind for path, kind in draft.findings.get(source, [])}


def _mapped(draft: Draft, place: Place, mapper: FormField) -> Fields:
    tried, fields = _stored(draft, place.id), {}
    for name, value in place.step.get(mapper.name, {}).items():
        pick = picks.from_template(value) if isinstance(value, str) else None
        fields[name,] = kind_after(pick or Pick(), tried.get((name,), ""))
    return fields | {path: kind for path, kind in tried.items() if path[1:] and path[:1] in fields}


def _found(names: Iterable[str], records: list[dict[str, Any]], above: Path) -> Iterator[tuple[Path, str]]:
    for name in islice(names, MOST_FIELDS):
        values = [record[name] for record in records if not is_empty(record.get(name))]
        kinds = {_KINDS.get(type(value), "") for value in values}
        yield (*above, name), kinds.pop() if len(kinds) == 1 else ""
        if len(above) + 1 < MAX_DEPTH and (objects := [value for value in values if type(value) is dict]):
            # Only names that most of the objects share: others may be values, such as addresses used as keys.
            inner = dict.fromkeys(key for each in objects for key in islice(each, MOST_FIELDS))
            shared = [key for key in inner if sum(key in each for each in objects) * 2 > len(objects)]
            yield from _found(shared, objects, (*above, name))
