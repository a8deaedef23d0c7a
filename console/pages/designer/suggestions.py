"""The fields, parameters, tables and other values that one step's pickers suggest."""

from collections.abc import Iterator
from functools import cached_property

from console.connections import catalog
from console.flows.checks.scopes import RECORD_PARTS, NameScope
from console.flows.errors import StepError
from console.flows.fields import Kind
from console.flows.records.results import SIDES
from console.integrations.designer.draft import Draft
from console.integrations.designer.field_refs import RUN_LABELS, FieldRef, Path, label_of, reference
from console.integrations.designer.inferred_fields import Fields
from console.integrations.designer.step_tree import StepNode

Options = dict[str, dict[str, str]]  # by group, each value with its label

RECENT_SOURCES = 3  # how many earlier steps offer their records' fields one by one
_PARAMETER_KINDS = {"datetime": "time"}


class Suggestions:
    def __init__(self, draft: Draft, node: StepNode) -> None:
        self.draft, self.node = draft, node
        self.fault = ""  # why the database's tables or columns are not offered
        self._values: dict[bool, dict[str, Fields]] = {}
        self._options: dict[bool, Options] = {}

    def clear_cache(self) -> None:
        self._values, self._options, self.fault = {}, {}, ""
        vars(self).pop("destination", None)

    @property
    def scope(self) -> NameScope:
        return self.draft.survey.scopes.get(self.node.id, NameScope(()))

    def fields_of(self, source: str) -> Fields:
        fields = self.draft.schemas[source].fields.items()
        return {(name, *path): kind for name, each in fields for path, kind in {(): each.kind, **each.parts}.items()}

    def field_names(self, source: str) -> list[str]:
        return list(self.draft.schemas[source].fields)

    def row_source(self, per_record: bool) -> str:
        """The source that `row` comes from: the step's own, or else that of the loop around it."""
        if per_record and self.node.row_source:
            return self.node.row_source
        around = self.node.parent
        while around and not around.model.loops:
            around = around.parent
        return around.source if around else ""

    def values(self, per_record: bool) -> dict[str, Fields]:
        """All that can be picked or inserted, by group."""
        if per_record not in self._values:
            fields = self.fields_of(self.row_source(per_record))
            self._values[per_record] = {
                "Fields": {("row", *path): kind for path, kind in fields.items()},
                "Parameters": {
                    ("params", name): _PARAMETER_KINDS.get(each.type, each.type)
                    for name, each in self.draft.parameters.items()
                },
                "This run": {("run", name): "number" if name.endswith("id") else "time" for name in RUN_LABELS},
                "Earlier steps": dict(self._earlier(per_record)),
            }
        return self._values[per_record]

    def options(self, per_record: bool) -> Options:
        if per_record not in self._options:
            groups = self.values(per_record).items()
            steps = self.draft.names
            self._options[per_record] = {
                name: {reference(*p): label_of(p, steps) for p in group} for name, group in groups
            }
        return self._options[per_record]

    def kind_of(self, ref: FieldRef, per_record: bool) -> str:
        kinds = (group[ref.path] for group in self.values(per_record).values() if ref.path in group)
        return ref.kind_after(next(kinds, ""))

    def insertions(self, per_record: bool) -> Options:
        """As `values`, with some that are converted already, since a text box has no place to choose that."""
        groups = {name: list(map(FieldRef, options)) for name, options in self.options(per_record).items()}
        formats = ("YYYY-MM-DD", "YYYYMMDD-HHmmss")
        groups["This run"] += [FieldRef("run.event_time", "", (("format", format),)) for format in formats]
        groups["This run"].append(FieldRef("run.business_date", "", (("format", "YYYYMMDD"),)))
        if not per_record:
            for source in self._recent_sources():
                lists = [(("join", name),) for name in self.field_names(source)]
                groups["Earlier steps"] += [FieldRef(f"{source}.records", "", each) for each in lists]
        steps = self.draft.names
        return {name: {ref.expression(): ref.label(steps) for ref in refs} for name, refs in groups.items() if refs}

    def tables(self) -> list[str]:
        try:
            connection = self.draft.usable.get(self.node.given(Kind.CONNECTION))
            return catalog.tables(connection) if connection else []
        except StepError as error:
            self.fault = error.message
            return []

    def table(self, writer: StepNode) -> catalog.TableDescription:
        """The table that a step writes to. It has no columns if it is not known."""
        connection, table = self.draft.usable.get(writer.given(Kind.CONNECTION)), writer.given(Kind.TABLE)
        try:
            return catalog.table(connection, table) if connection and table else catalog.TableDescription()
        except StepError as error:
            self.fault = error.message
            return catalog.TableDescription()

    @cached_property
    def destination(self) -> StepNode | None:
        """The later step that writes this one's records to a table, with their fields as they are."""
        carrying = {self.node.id}
        for node in self.draft.nodes:
            if node.source in carrying and node.given(Kind.TABLE):
                return node
            if node.source in carrying and node.model.keeps_fields:
                carrying.add(node.id)
        return None

    def _recent_sources(self) -> list[str]:
        sources = [id for id, parts in self.scope.steps.items() if "first" in parts and id.isidentifier()]
        return sources[-RECENT_SOURCES:]

    def _earlier(self, per_record: bool) -> Iterator[tuple[Path, str]]:
        for id, parts in self.scope.steps.items():
            if id.isidentifier() and (node := self.draft.by_id.get(id)):
                if node.model.gives_records or node.source:
                    yield (id, "count"), "number"
                if self.draft.sets_aside(node):
                    yield (id, "rejected", "count"), "number"
                yield from (((id, side, "count"), "number") for side in node.model.sides)
                yield from (((id, part), "") for part in parts if part not in (*RECORD_PARTS, *SIDES, "row"))
        for source in () if per_record else self._recent_sources():
            for path, kind in self.fields_of(source).items():
                yield (source, "first", *path), kind
