"""The forms that add a table, change its columns, import rows and add one row."""

from pathlib import PurePath
from typing import Any, NamedTuple

from django import forms
from django.http import QueryDict

from console.accounts.models import User
from console.accounts.roles import Ability
from console.common.errors import Invalid
from console.common.validation import parse
from console.flows.tables.layout import NO, TYPE_LABELS, YES, TableColumn
from console.pages.shared.forms import Form, described
from console.pages.shared.grant_fields import offer_grants
from console.tables import files, store
from console.tables.changes import Edit
from console.tables.documents import MAX_COLUMNS, TableDocument
from console.tables.files import ImportedRows
from console.tables.models import Table

SPARE_COLUMNS = 2
FIRST_COLUMNS = [{"name": "Code"}, {"name": "Description"}]


def _ticks(label: str) -> forms.MultipleChoiceField:
    return forms.MultipleChoiceField(label=label, required=False, widget=forms.CheckboxSelectMultiple)


class SheetForm(Form):
    file = forms.FileField(
        label="Workbook or CSV file",
        required=False,
        # It stays chosen when the dialog comes back with a question or an error.
        widget=forms.FileInput({"accept": ".xlsx,.xlsm,.xls,.xlsb,.ods,.csv,.tsv,.txt", "hx-preserve": True}),
    )
    sheet = forms.CharField(label="Sheet", required=False, max_length=100)
    pasted = forms.CharField(
        label="Or paste cells from Excel",
        help_text="With the row that names the columns.",
        required=False,
        strip=False,
        widget=forms.Textarea({"rows": 3, "wrap": "off"}),
    )
    doubtful = forms.ChoiceField(
        label="Rows that look like totals or notes",
        choices=[("skip", "Leave them out"), ("keep", "Keep them as rows")],
        required=False,
        widget=forms.RadioSelect,
    )

    # These two are asked only once a file has raised the question.
    asks_sheet = asks_doubtful = False

    def read(self) -> ImportedRows | None:
        file, pasted, sheet, doubtful = (self.cleaned_data[name] for name in ("file", "pasted", "sheet", "doubtful"))
        self.asks_sheet, self.asks_doubtful = bool(sheet), bool(doubtful)
        if file and pasted.strip():
            raise Invalid.at("pasted", "There is a file too. Clear this, or open the dialog again without the file.")
        try:
            if file:
                return files.uploaded(file.open(), file.name, file.size, sheet, doubtful or None)
            return files.pasted(pasted, doubtful or None) if pasted.strip() else None
        except files.RowsInDoubt as doubt:
            self.asks_doubtful = True
            raise Invalid.at("doubtful", doubt.detail) from None
        except Invalid as refusal:
            self.asks_sheet |= "sheet" in refusal.detail.lower()
            raise Invalid.at("file" if file else "pasted", refusal.detail) from None


class NewTableForm(SheetForm):
    name = forms.CharField(max_length=200, required=False, widget=forms.TextInput({"placeholder": "Cost centres"}))
    roles, users = _ticks("Roles that may use it"), _ticks("Other users who may use it")

    field_order = ["name"]

    def __init__(self, *args: Any, user: User) -> None:
        super().__init__(*args)
        offer_grants(self, {}, without=user)

    def document(self, sheet: ImportedRows | None) -> TableDocument:
        given = self.cleaned_data
        name = given["name"] or (given["file"] and PurePath(given["file"].name).stem[:200]) or None
        granted_to = {"roles": given["roles"], "users": given["users"]}
        layout = sheet.proposal() if sheet else {"columns": FIRST_COLUMNS}
        return parse(TableDocument, {"name": name, "granted_to": granted_to, **layout})


class ImportForm(SheetForm):
    others = forms.ChoiceField(
        label="Rows that are in the table, but not in these",
        choices=[
            described("keep", "Keep them", "New keys are added, and rows with a known key are updated."),
            described("delete", "Delete them", "The table then holds just these rows, in this order."),
        ],
        required=False,
        widget=forms.RadioSelect,
    )


class ColumnFields(NamedTuple):
    id: str
    name: forms.BoundField
    type: forms.BoundField
    key: forms.BoundField
    delete: forms.BoundField | None


class SettingsForm(Form):
    """A column's fields are named by its id, so that two people's changes to different columns merge."""

    name = forms.CharField(max_length=200)
    roles, users = _ticks("Roles"), _ticks("Users")
    order = forms.CharField(required=False, widget=forms.HiddenInput)  # the columns' ids

    def __init__(self, data: QueryDict | None, *, table: Table, user: User) -> None:
        super().__init__(data, initial={"name": table.name, **table.granted_to()})
        self.sets_grants = user.may(Ability.ADMINISTER)
        if self.sets_grants:
            offer_grants(self, self.initial)
        else:
            del self.fields["roles"], self.fields["users"]
        self._old = {column.id: column for column in table.layout.columns}
        spare = min(SPARE_COLUMNS, MAX_COLUMNS - len(self._old))
        self._ids = [*self._old, *(f"new{number}" for number in range(spare))]
        self._key_ids, self._sent = table.layout.key_ids, list[str]()
        for id in self._ids:
            self._add_fields(id, self._old.get(id))
        self.initial["order"] = " ".join(self._ids)
        places = {id: place for place, id in enumerate(self.data.get("order", "").split())}
        self._ids.sort(key=lambda id: places.get(id, len(places)))

    def move_up(self, id: str) -> None:
        """Like any other change on the page, it is kept only by Save."""
        if id in self._ids[1:]:
            at = self._ids.index(id)
            self._ids[at - 1 : at + 1] = id, self._ids[at - 1]
        self.data = self.data.copy()  # type: ignore[attr-defined]
        self.data["order"] = " ".join(self._ids)

    def columns(self) -> list[ColumnFields]:
        return [
            ColumnFields(id, self[f"name_{id}"], self[f"type_{id}"], self[f"key_{id}"], self._delete(id))
            for id in self._ids
        ]

    def document(self) -> TableDocument:
        given = self.cleaned_data
        self._sent = [id for id in self._ids if given[f"name_{id}"] and not given.get(f"delete_{id}")]
        columns = [
            {"name": given[f"name_{id}"], "type": given[f"type_{id}"] or None, "was": self._was(id)}
            for id in self._sent
        ]
        in_order = dict.fromkeys([*self._key_ids, *self._sent])  # a lookup gives its values in the key's order
        if not (key := [given[f"name_{id}"] for id in in_order if id in self._sent and given[f"key_{id}"]]):
            raise Invalid("Tick Key for the column that tells the rows apart, or for several that do so together.")
        granted_to = {"roles": given["roles"], "users": given["users"]} if self.sets_grants else None
        return parse(TableDocument, {"name": given["name"], "columns": columns, "key": key, "granted_to": granted_to})

    def field_for(self, path: str) -> str | None:
        match path.split("."):
            case ["columns", index, *_]:
                return f"name_{self._sent[int(index)]}"
        return super().field_for(path.removeprefix("granted_to."))

    def _was(self, id: str) -> str | None:
        return self._old[id].name if id in self._old else None

    def _delete(self, id: str) -> forms.BoundField | None:
        return self[f"delete_{id}"] if id in self._old else None

    def _add_fields(self, id: str, column: TableColumn | None) -> None:
        of = f"“{column.name}”" if column else f"new column {self._ids.index(id) - len(self._old) + 1}"
        fields: dict[str, forms.Field] = {
            "name": forms.CharField(label=f"Name of {of}", max_length=200, required=bool(column)),
            "type": forms.ChoiceField(label=f"Type of {of}", choices=list(TYPE_LABELS.items()), required=False),
            "key": forms.BooleanField(label=f"Key: {of}", required=False),
        }
        if column:
            fields["delete"] = forms.BooleanField(label=f"Delete {of}", required=False)
            stored = {"name": column.name, "type": column.type, "key": id in self._key_ids}
            self.initial.update({f"{name}_{id}": value for name, value in stored.items()})
        else:
            fields["name"].widget.attrs["placeholder"] = "Add a column"
        for name, field in fields.items():
            field.widget.attrs["aria-label"] = field.label
            self.fields[f"{name}_{id}"] = field


class RowForm(Form):
    def __init__(self, data: QueryDict | None, *, table: Table, key: tuple[str, ...]) -> None:
        self._layout = layout = table.layout
        super().__init__(data, initial={f"cell_{id}": text for id, text in zip(layout.key_ids, key, strict=False)})
        for column in layout.columns:
            is_key = column.id in layout.key_ids
            field = self.fields[f"cell_{column.id}"] = forms.CharField(label=column.name, required=is_key)
            if column.type == "boolean":
                field.widget = forms.Select(choices=[("", ""), (YES, YES), (NO, NO)])
            elif column.type != "text":
                field.help_text = column.type_label
        if empty := [field for name, field in self.fields.items() if name not in self.initial]:
            empty[0].widget.attrs["autofocus"] = True

    def edit(self) -> Edit:
        return Edit(None, {name.removeprefix("cell_"): text for name, text in self.cleaned_data.items()})

    def field_for(self, path: str) -> str | None:
        column = self._layout.find(path.removeprefix("rows.0."))
        return f"cell_{column.id}" if column else None


class PutBackForm(Form):
    """It has nothing to fill in, and asks again if the table has been changed since it asked."""

    asked_at = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, data: QueryDict | None, *, table: Table) -> None:
        version = store.snapshot(table).version
        self.seen = [version]
        is_stale = data is not None and data.get("asked_at", version) != version
        super().__init__(None if data is None else data.dict() | {"asked_at": version})
        self["asked_at"].initial = version
        if is_stale:
            self.add_error(None, f"{table.revision.by} has changed the table meanwhile, and this may undo that too.")
