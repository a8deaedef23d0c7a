"""Compares the fields that a step writes with its table's columns and primary key, and offers one-click fixes."""

from functools import cached_property

from console.common.errors import Invalid
from console.connections import catalog
from console.flows.fields import Kind
from console.integrations.designer import arranging
from console.integrations.designer.draft import Draft
from console.integrations.designer.naming import new_identity
from console.integrations.designer.problems import StepProblem
from console.integrations.designer.step_tree import StepNode
from console.pages.designer.controls.fieldset import Fieldset, store
from console.pages.designer.controls.mapping import Mapper
from console.pages.designer.suggestions import Suggestions

MAX_NAMED = 8


class TableFit:
    def __init__(self, suggestions: Suggestions) -> None:
        self.suggestions, self.draft, self.node = suggestions, suggestions.draft, suggestions.node

    @cached_property
    def table(self) -> catalog.TableDescription:
        return self.suggestions.table(self.node)

    @cached_property
    def _fields(self) -> dict[str, str]:
        return {name.strip().casefold(): name for name in self.suggestions.field_names(self.node.source)}

    @property
    def unknown_fields(self) -> list[str]:
        """The fields for which the table has no column."""
        columns = {name.casefold() for name in self.table.names} if self._fields else set()
        return [name for folded, name in self._fields.items() if columns and folded not in columns]

    @property
    def warning(self) -> str:
        if not (names := self.unknown_fields):
            return ""
        more = " and more" if names[MAX_NAMED:] else ""
        return f"The table has no column called {', '.join(names[:MAX_NAMED])}{more}."

    @property
    def missing_key(self) -> list[str]:
        """The fields that fill the table's primary key, if the step has no key and so fails on a row that is there."""
        key = [self._fields.get(name.casefold(), "") for name in self.table.primary_key]
        return key if all(key) and not self.node.step.get("key") else []

    def use_key(self) -> StepNode:
        if not self.missing_key:
            raise Invalid("The step or its table has changed. Reload the page.")
        self.node.step["key"] = self.missing_key
        self.draft.save()
        return self.draft.node_of(self.node.step)

    def add_map(self) -> StepNode:
        """Puts a map in front of the step, with a row for each column whose name matches a field's."""
        if not self.unknown_fields:
            raise Invalid("The step or its table has changed. Reload the page.")
        step = {**new_identity(self.draft, "Map"), "type": "map", "from": self.node.source}
        arranging.redirect([self.node], step["from"], step["id"])
        added = arranging.insert(self.draft, self.node.path, step)
        fieldset = Fieldset(added.model, "step", Suggestions(self.draft, added))
        fieldset.load(step)
        mapper = next(control for control in fieldset.controls if isinstance(control, Mapper))
        mapper.match_by_name()
        store(step, mapper)
        self.draft.save()
        return self.draft.node_of(step)


def with_warnings(draft: Draft, faults: dict[str, list[StepProblem]]) -> dict[str, list[StepProblem]]:
    """Adds fields that a table has no column for. These don't block activation, as the table or file may change."""
    fits = [TableFit(Suggestions(draft, node)) for node in draft.nodes if node.given(Kind.TABLE)]
    warnings = {fit.node.path: StepProblem("", "", fit.warning) for fit in fits if fit.warning}
    return faults | {path: [*faults.get(path, []), warning] for path, warning in warnings.items()}
