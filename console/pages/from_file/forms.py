"""The form of Start from a file. It is filled with the proposal, and what comes back are the person's choices."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from django import forms
from django.http import QueryDict

from console.accounts.models import User
from console.connectors.registry import accepted, all_types
from console.flows.fields import form_of
from console.flows.formats.tables.cells import column_letters
from console.flows.formats.tables.options import NO_HEADER
from console.flows.storage.base import STORAGE
from console.pages.from_file.answers import NEW_TABLE, columns_mark, proposal_from, target_mark
from console.pages.shared.forms import Form, by_name, described
from console.pages.shared.schema_fields import choices_of
from console.uploads.models import Upload
from runs.operations.connections import local
from schedules.gallery.from_file import profile
from schedules.gallery.from_file.profile import FileColumn, FileLayout
from schedules.gallery.from_file.readings import TEXT, Fit

TYPED_AS_LISTS = {
    "delimiter": {"": "Find it", ",": "Comma", ";": "Semicolon", "tab": "Tab", "|": "Bar"},
    "encoding": {
        "UTF-8": "UTF-8",
        "Windows-1252": "Windows-1252 (Western Europe, Americas)",
        "Windows-1250": "Windows-1250 (Central Europe)",
        "Windows-1251": "Windows-1251 (Cyrillic)",
        "cp932": "Shift JIS (Japanese)",
        "GB18030": "GB 18030 (Chinese)",
        "UTF-16": "UTF-16",
    },
}
TO = [
    described("database", "A database table", "One that is there, or a new one made for this file."),
    described("file", "Another file", "With the columns that you choose, in a folder or on a server."),
    described("designer", "Somewhere else", "Such as an email or a web service. You add that step in the designer."),
]
LATER = [
    described("folder", "They arrive in a folder", "Tickwell looks there on a schedule, and loads what is new."),
    described("upload", "Someone uploads each one", "With Submit Now, whenever there is a new file."),
]
FORMATS = {"csv": "CSV", "xlsx": "Excel", "json": "JSON"}


class ColumnChoices(NamedTuple):
    column: FileColumn
    fit: Fit | None
    type: forms.BoundField
    into: forms.BoundField
    key: forms.BoundField


class ConnectionOffer(NamedTuple):
    """A list of connections, with the ways to get another."""

    field: forms.BoundField
    noun: str
    has_any: bool
    types: list[tuple[str, str]]  # that can be added, with their labels
    local: str  # the code of the one that Tickwell can make


class ProposalForm(Form):
    def __init__(self, upload: Upload, user: User, answers: QueryDict) -> None:
        self.proposal, unreadable = proposal_from(answers, upload, user)
        super().__init__({})
        self._paths: dict[str, str] = {}  # the field of each of the file's columns, by its path in a problem
        self._add_layout()
        self._add_target()
        self._add_columns()
        self._add_source()
        for problem in unreadable:
            if field := self.field_for(problem.field):
                self.data[field] = answers.get(field)  # type: ignore[index]
            self.add_error(field, problem.message)

    def field_for(self, path: str) -> str | None:
        return self._paths.get(path) or super().field_for(path.removeprefix("layout."))

    def _add(self, name: str, field: forms.Field, value: Any) -> None:
        field.required = False
        self.fields[name], self.data[name] = field, value  # type: ignore[index]

    def _choice(self, name: str, label: str, choices: Any, value: Any, **options: Any) -> None:
        """What is not among the choices is for the proposal to refuse, which can say why."""
        widget = options.pop("widget", forms.Select)(choices=choices.items() if isinstance(choices, dict) else choices)
        self._add(name, forms.CharField(label=label, widget=widget, **options), "" if value is None else value)

    def _add_layout(self) -> None:
        found, layout = self.proposal.profile, self.proposal.choices.layout
        if found.sheets[1:]:
            pinned = "Later files are read from the sheet of this name." if found.options.get("sheet") else ""
            self._choice("sheet", "Sheet", by_name(found.sheets), found.sheet, help_text=pinned)
            self._add("sheet_seen", forms.CharField(widget=forms.HiddenInput), found.sheet)
        own = f"Find it in each file: here line {found.header_line}" if found.header_line else "Find it in each file"
        lines = {"": own if layout.header_row is None else "Find it in each file"}
        lines |= {str(line): f"Always line {line}" for line in found.lines} | {str(NO_HEADER): "There is no header"}
        self._choice("header_row", "Header row", lines, layout.header_row)
        self.more: list[forms.BoundField] = []
        declared: Any = profile.format_for(self.proposal.upload.name).read_options
        for option in form_of(declared):
            if option.name in FileLayout.model_fields and option.name not in ("sheet", "header_row"):
                choices = TYPED_AS_LISTS.get(option.name) or choices_of(option)
                choices = {"": option.label_of(None)} | choices if option.default is None else choices
                value = getattr(layout, option.name)
                self._choice(option.name, option.title, choices, "tab" if value == "\t" else value)
                self.more.append(self[option.name])

    def _add_target(self) -> None:
        proposal = self.proposal
        self._choice("to", "The rows go to", TO, proposal.choices.to, widget=forms.RadioSelect)
        label = "Database" if proposal.is_to_database else "Write to"
        self._choice("connection", label, _names(proposal.targets), proposal.target and proposal.target.code)
        tables = {NEW_TABLE: "Create a new table"} | by_name(proposal.tables)
        self._choice("table", "Table", tables, proposal.table or NEW_TABLE)
        self._add("new_table", forms.CharField(label="Name of the new table", widget=_redrawing()), proposal.new_table)
        self._choice("format", "Format", FORMATS, proposal.choices.format)

    def _add_columns(self) -> None:
        proposal, self.rows = self.proposal, []
        for at, column in enumerate(proposal.columns.values()):
            fit, typing = proposal.fit_of(column), column.typing
            names = type, into, key = f"type.{at}", f"into.{at}", f"key.{at}"
            chosen = fit and fit.reading.key
            if typing.rivals:
                rivals = [described(each.reading.key, each.example, each.reading.label) for each in typing.rivals]
                self._choice(type, "", [*rivals, (TEXT.key, "Keep it as text")], chosen, widget=forms.RadioSelect)
            else:
                self._choice(type, "", {each.reading.key: each.reading.label for each in typing.fits}, chosen)
                self.fields[type].widget.attrs["aria-label"] = f"Type of {column.name}"
            if proposal.table:
                self._choice(
                    into, "", {"": "Leave out"} | by_name(proposal.description.names), proposal.into[column.name]
                )
            else:
                box = forms.TextInput({"placeholder": "Left out", "spellcheck": "false"})
                self._add(into, forms.CharField(widget=box), proposal.into[column.name])
            self._add(key, forms.BooleanField(), column.name in proposal.key)
            self.fields[into].widget.attrs["aria-label"] = f"{column.name} goes to"
            self.fields[key].widget.attrs["aria-label"] = f"{column.name} is part of the key"
            self._paths |= {f"types.{column.name}": type, f"into.{column.name}": into}
            self.rows.append(ColumnChoices(column, fit, *(self[name] for name in names)))
        self._add("key", forms.CharField(), "")  # only to hold what is wrong with it
        self._add("columns_seen", forms.CharField(widget=forms.HiddenInput), columns_mark(proposal))
        self._add("target_seen", forms.CharField(widget=forms.HiddenInput), target_mark(proposal))

    def _add_source(self) -> None:
        proposal = self.proposal
        self._choice("later", "Later files", LATER, proposal.choices.later, widget=forms.RadioSelect)
        self._choice(
            "folder", "Folder", _names(proposal.connections(STORAGE)), proposal.folder and proposal.folder.code
        )
        about = "A * stands for what changes from one file to the next. A file that is loaded moves to “archive”."
        self._add(
            "pattern", forms.CharField(label="Files to take", help_text=about, widget=_redrawing()), proposal.pattern
        )
        how = (
            "Put this file in the folder, so that the first run loads it"
            if proposal.is_from_folder
            else "Load this file now"
        )
        is_moot = proposal.is_left_open and not proposal.is_from_folder  # there is nothing to run yet
        self._add(
            "load", forms.BooleanField(label=how, widget=forms.HiddenInput if is_moot else None), proposal.choices.load
        )
        self._add("name", forms.CharField(label="Name of the integration"), proposal.name)

    def has_options(self) -> bool:
        return any(field.name in self.proposal.profile.options for field in self.more)

    def letters(self) -> list[str]:
        return list(map(column_letters, range(self._width)))

    def lines(self) -> list[tuple[int, list[str]]]:
        return [
            (line, [*cells, *[""] * self._width][: self._width]) for line, cells in self.proposal.profile.lines.items()
        ]

    @property
    def _width(self) -> int:
        return min(max(map(len, self.proposal.profile.lines.values()), default=0), profile.MAX_COLUMNS)

    def target_offer(self) -> ConnectionOffer:
        return self._offer("connection", "database" if self.proposal.is_to_database else "outbox")

    def folder_offer(self) -> ConnectionOffer:
        return self._offer("folder", "inbox")

    def _offer(self, name: str, purpose: local.Purpose) -> ConnectionOffer:
        family, noun = ("database", "database") if purpose == "database" else (STORAGE, "folder")
        types = sorted(accepted([family]), key=lambda type: type != "folder")
        return ConnectionOffer(
            self[name],
            noun,
            has_any=bool(self.proposal.connections(family)),
            types=[(type, all_types()[type].label) for type in types],
            local=local.code_of(purpose) if local.is_offered(purpose, self.proposal.user) else "",
        )


def _redrawing() -> forms.TextInput:
    return forms.TextInput({"data-redraws": True, "spellcheck": "false"})


def _names(connections: Mapping[str, Any]) -> dict[str, str]:
    return {"": "Choose…"} | {code: each.name for code, each in connections.items()}
