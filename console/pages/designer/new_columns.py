"""The dialog that gives a step's table a column for each field that has none."""

from django import forms
from django.http import HttpResponse, QueryDict

from console.accounts.roles import Ability
from console.common.errors import Invalid
from console.common.validation import parse
from console.connections.database_tables import NewColumns
from console.flows.fields import Kind
from console.pages.designer.page import Links, opened
from console.pages.designer.suggestions import Suggestions
from console.pages.designer.table_fit import TableFit
from console.pages.shared.access import requires
from console.pages.shared.dialogs import form_dialog
from console.pages.shared.forms import Form
from console.pages.shared.responses import Request, done, posted
from runs.operations.connections import columns

TYPES = {
    "text": "Text",
    "decimal": "Number",
    "integer": "Whole number",
    "date": "Date",
    "datetime": "Date and time",
    "boolean": "Yes or no",
}
# By what Try found. Each is the type that holds any value of that kind.
PROPOSED = {"number": "decimal", "time": "datetime", "boolean": "boolean"}


class NewColumnsForm(Form):
    def __init__(self, data: QueryDict | None, kinds: dict[str, str]) -> None:
        super().__init__(data)
        self.names = list(kinds)
        for name, kind in kinds.items():
            choices, proposed = list(TYPES.items()), PROPOSED.get(kind, "text")
            self.fields[f"type of {name}"] = forms.ChoiceField(label=name, choices=choices, initial=proposed)

    def wanted(self, table: str) -> NewColumns:
        columns = [{"name": name, "type": self.cleaned_data[f"type of {name}"]} for name in self.names]
        return parse(NewColumns, {"table": table, "columns": columns})

    def field_for(self, path: str) -> str | None:
        match path.split("."):
            case ["columns", index, *_]:
                return f"type of {self.names[int(index)]}"
        return None


@requires(Ability.BUILD)
def add_columns(request: Request, code: str) -> HttpResponse:
    draft = opened(request, code)
    node = draft.at(request.GET.get("step", ""))
    if not (names := TableFit(Suggestions(draft, node)).unknown_fields):
        raise Invalid("The step or its table has changed. Reload the page.")
    database, table = draft.usable[node.given(Kind.CONNECTION)], node.given(Kind.TABLE)
    form = NewColumnsForm(posted(request), {name: draft.schemas[node.source].type_of(name).kind for name in names})
    if form.is_valid():
        with form.showing_refusals():
            columns.add(database, form.wanted(table), by=request.user)
            return done(request, f"{table} now has a column for each field.", Links(draft.deployment).to(node.path))
    text = (
        f"This changes the table in {database.name} at once, for all who use it, and Undo does not take it back. "
        "In the rows that are there, the new columns are empty."
    )
    return form_dialog(request, form, f"Add columns to {table}", text, button="Add columns")
