from collections.abc import Iterator, Sequence
from typing import Annotated, Literal

from pydantic import BeforeValidator

from console.common.errors import Problem
from console.common.wording import quoted
from console.flows.context import Context
from console.flows.fields import Kind, SourceId, one_or_more, setting
from console.flows.records.batches import Batch, ColumnBatch, Objects, Origins
from console.flows.records.digests import digest
from console.flows.records.field_names import spellings
from console.flows.records.first_read import Combined, Strand
from console.flows.records.schemas import FieldType, Schema, Schemas
from console.flows.records.store import Records
from console.flows.step import Category, Step


class Combine(Step):
    title = "Combine"
    summary = "Puts the records of several steps together, one step's after another's."
    icon = "merge"
    group = Category.SHAPE
    gives_records = True

    type: Literal["combine"]
    sources: Annotated[list[SourceId], BeforeValidator(one_or_more)] = setting(
        Kind.SOURCES,
        "Records",
        "A field that only some of these have is empty in the others.",
        alias="from",
        min_length=1,
        max_length=100,
    )

    def feeders(self, side: str = "") -> Sequence[str]:
        return self.sources

    def problems(self) -> Iterator[Problem]:
        if twice := [name for name in self.sources if self.sources.count(name) > 1]:
            yield Problem("from", f"{quoted(twice[0])} is named twice, which would double its records.")

    def output_schema(self, earlier: Schemas) -> Schema:
        whole = Schema()
        for schema in (earlier[name] for name in self.sources):
            shared = {own: each for name, each in schema.fields.items() if (own := whole.find(name))}
            mixed = {name: FieldType() for name, each in shared.items() if each != whole.fields[name]}
            new = {name: each for name, each in schema.fields.items() if not whole.find(name)}
            whole = whole.plus(mixed | new, is_complete=schema.is_complete)
        return whole

    def run(self, context: Context) -> Records:
        fields: dict[str, None] = {}
        spelt = {}
        for name in sorted(self.sources, key=lambda name: not context.source(name).count):
            spelt[name] = _spelt_as(list(fields), context.source(name).fields)
            fields |= dict.fromkeys(spelt[name].values())
        records = context.collect(self._batches(context, list(fields), spelt), fields)
        records.copied = {field: field for field in fields}
        context.result.first_read = Combined(records, list(self._strands(context)))
        return records

    def _batches(self, context: Context, fields: list[str], spelt: dict[str, dict[str, str]]) -> Iterator[Batch]:
        for position, source in enumerate(self.sources):
            names = spelt[source]
            lacking = [field for field in fields if field not in names.values()]
            for batch in context.batches(source):
                origins = _renumbered(batch.origins, position)
                if isinstance(batch, ColumnBatch):
                    columns = {names[field]: column for field, column in batch.columns.items()}
                    columns |= dict.fromkeys(lacking, [None] * len(batch))
                    yield ColumnBatch({field: columns[field] for field in fields if field in columns}, origins)
                else:
                    empty = dict.fromkeys(lacking)
                    renamed = ({names[field]: value for field, value in each.items()} for each in batch.records())
                    yield Objects((record | empty for record in renamed), origins)

    def _strands(self, context: Context) -> Iterator[Strand]:
        """One record that comes by two ways, as a debit and a credit might, is two records from here on."""
        met: set[str] = set()
        for position, name in enumerate(self.sources):
            lineage = {step.id for step in context.route.routes.lineage(name)}
            yield Strand(context.source(name), context.first_read_of(name), str(position) if lineage & met else "")
            met |= lineage


def _spelt_as(earlier: list[str], own: list[str]) -> dict[str, str]:
    """Each field's name in the result: `ID` and `id` are one field, unless one source has both."""
    found = {field: spellings(field, earlier) for field in own}
    return {field: same[0] if len(same) == len(spellings(field, own)) == 1 else field for field, same in found.items()}


def _renumbered(origins: Origins, position: int) -> Origins:
    """Two sources may use one key for different things, so the keys of each are set apart."""
    keys = origins.memory_keys
    if position and keys:
        keys = [(*each, ("", digest([position, each[-1][1]]), each[-1][2])) if each else () for each in keys]
    return origins._replace(numbers=(), memory_keys=keys)
