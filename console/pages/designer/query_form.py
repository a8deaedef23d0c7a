"""The dialog that builds a query from a table."""

import re
from typing import Any

from django import forms
from django.http import QueryDict

from console.common.errors import Invalid
from console.connections import catalog
from console.connections.catalog import TableDescription
from console.flows.errors import StepError
from console.flows.fields import Kind
from console.integrations.changed_rows import LATE_MINUTES, ChangedRowsQuery
from console.integrations.designer import queries
from console.integrations.designer.draft import Draft
from console.integrations.designer.step_tree import StepNode
from console.pages.shared.forms import Form

_LIKELY_STAMP = re.compile("updat|modif|chang|edit", re.IGNORECASE)


class QueryForm(Form):
    table = forms.ChoiceField()
    columns = forms.MultipleChoiceField(widget=forms.CheckboxSelectMultiple)
    only_changes = forms.BooleanField(
        required=False,
        label="Only rows changed since the last successful run",
        help_text="Adds a parameter, a step that holds back rows that were already sent, and one that stores the time. "
        "Unticking it removes those two steps.",
    )
    stamp = forms.ChoiceField(required=False, label="Column that says when a row last changed")
    key = forms.MultipleChoiceField(
        required=False, label="Columns that tell one row from another", widget=forms.CheckboxSelectMultiple
    )
    minutes = forms.IntegerField(
        required=False,
        min_value=0,
        max_value=100_000,
        label="Minutes to look back",
        help_text="A row can be saved some time after it was stamped. This finds such rows, and none is sent twice. "
        "Up to two days are added, for clocks in other zones.",
    )

    def __init__(self, draft: Draft, node: StepNode, data: QueryDict | None, chosen: str | None) -> None:
        """`chosen` is a table that has just been picked. Raises Invalid if the database can't be asked."""
        self.draft, self.node = draft, node
        if not queries.can_build(node) or not (connection := draft.usable.get(node.given(Kind.CONNECTION))):
            raise Invalid("Choose a database that you may use first.")
        try:
            names = catalog.tables(connection)
            name = data.get("table") if data else chosen if chosen is not None else self._table_in_use(names)
            self.described = catalog.table(connection, name) if name and name in names else None
        except StepError as error:
            raise Invalid(error.message) from None
        super().__init__(data, initial={"table": name} | (self._initial(self.described) if self.described else {}))
        table = self.described or TableDescription()
        self._offer_names("table", ["", *names])
        self._offer_names("stamp", ["", *table.times])
        for field in ("columns", "key"):
            self._offer_names(field, table.names)

    def clean(self) -> None:
        for name in ("stamp", "key", "minutes") if self.cleaned_data.get("only_changes") else ():
            if name not in self.errors and self.cleaned_data.get(name) in (None, "", []):
                self.add_error(name, "This is required.")

    def save(self) -> StepNode:
        data = self.cleaned_data
        assert self.described
        changes = ChangedRowsQuery(data["stamp"], data["key"], data["minutes"]) if data["only_changes"] else None
        return queries.build(self.draft, self.node, data["table"], self.described, data["columns"], changes)

    def _offer_names(self, name: str, choices: list[str]) -> None:
        self.offer(name, ((choice, choice or "Choose…") for choice in choices))

    def _table_in_use(self, names: list[str]) -> str:
        line = re.search(r"(?m)^from (.+)$", self.node.given(Kind.SQL))
        name = re.sub(r'["`\[\]]', "", line[1]) if line else ""
        return name if name in names else names[0] if len(names) == 1 else ""

    def _initial(self, table: TableDescription) -> dict[str, Any]:
        """As the query was built before, if it was built from this table; otherwise the likeliest choices."""
        likely = filter(_LIKELY_STAMP.search, table.times)
        since = queries.since(self.node)
        initial = {
            "columns": list(table.quoted_columns),
            "only_changes": bool(since),
            "stamp": next(likely, ""),
            "key": table.primary_key,
            "minutes": dict(since.conversions if since else ()).get("minutes", LATE_MINUTES),
        }
        sql = self.node.given(Kind.SQL)
        if f"from {table.quoted}" in sql.split("\n"):
            selected, quoted = sql.partition("\n")[0].removeprefix("select "), table.quoted_columns.items()
            initial["columns"] = [name for name, each in quoted if f", {each}," in f", {selected},"]
            initial["stamp"] = next((name for name, each in quoted if f"where {each} >=" in sql), initial["stamp"])
            if only_changed_step := queries.only_changed_step(self.draft, self.node):
                initial["key"] = only_changed_step.step.get("key", [])
        return initial
