"""What the person has chosen, with a proposal for all that they have not."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from pathlib import PurePosixPath
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from console.accounts.models import User
from console.common.errors import Problem
from console.common.validation import Code, Document, Name
from console.common.wording import no_such, quoted, words_in
from console.connections import catalog, grants
from console.connections.catalog import TableDescription
from console.connections.database_tables import LONGEST_NAME, name_fault
from console.connections.models import Connection
from console.connectors.registry import accepted
from console.flows.errors import StepError
from console.flows.storage.base import STORAGE
from console.flows.storage.proposals import pattern_like
from console.integrations.designer.matching import NameMatcher
from console.uploads.models import Upload
from schedules.gallery.base import Text, unreadable
from schedules.gallery.from_file import keys, profile
from schedules.gallery.from_file.profile import FileColumn, FileLayout
from schedules.gallery.from_file.readings import Fit

ColumnName = Annotated[str, StringConstraints(strip_whitespace=True, max_length=200)]


class Choices(Document):
    """Columns go by the names that the file gives them."""

    name: Name | None = None
    layout: FileLayout = FileLayout()
    types: dict[str, str] = Field({}, description="By column, the key of one of its readings.")
    to: Literal["database", "file", "designer"] = Field("database", description="`designer` leaves a draft to finish.")
    connection: Code | None = Field(None, description="The database, or where to write the file.")
    table: Name | None = Field(None, description="One that is there.")
    new_table: Name | None = Field(None, description="The name of one to create.")
    format: Literal["csv", "xlsx", "json"] = Field("csv", description="Of the file to write.")
    into: dict[str, ColumnName] = Field({}, description="By column, the one that it fills. Empty leaves it out.")
    key: list[str] | None = None
    later: Literal["folder", "upload"] = Field("folder", description="How later files will come.")
    folder: Code | None = Field(None, description="The connection to watch.")
    pattern: Text | None = None
    load: bool = Field(False, description="Load this file too: put it in the folder, or submit a run with it.")


class Proposal:
    """It asks the user's database, so make it outside any transaction."""

    def __init__(self, upload: Upload, choices: Choices, user: User) -> None:
        self.upload, self.choices, self.user = upload, choices, user
        self.profile = profile.of(upload, choices.layout)
        self.columns = {column.name: column for column in self.profile.columns}
        self.is_to_database, self.is_from_folder = choices.to == "database", choices.later == "folder"
        self.is_left_open = choices.to == "designer"
        self.database_fault = ""

    # The file

    @cached_property
    def subject(self) -> str:
        """The file's name without what changes from one file to the next: “orders” for orders_2027-01.csv."""
        stem = PurePosixPath(pattern_like(self.upload.name).replace("[0-9]", "")).stem
        return " ".join(words_in(stem))[:100] or "rows"

    @property
    def name(self) -> str:
        return self.choices.name or f"Load {self.subject}"

    def fit_of(self, column: FileColumn) -> Fit | None:
        """None while the person has yet to say how it is read."""
        key = self.choices.types.get(column.name) or column.typing.proposed
        return next((fit for fit in column.typing.fits if fit.reading.key == key), None)

    # Where the rows go

    @cached_property
    def _usable(self) -> list[Connection]:
        return list(grants.usable(self.user))

    def connections(self, family: str) -> dict[str, Connection]:
        return {each.code: each for each in self._usable if each.type in accepted([family])}

    @property
    def targets(self) -> dict[str, Connection]:
        return {} if self.is_left_open else self.connections("database" if self.is_to_database else STORAGE)

    @cached_property
    def target(self) -> Connection | None:
        return _chosen(self.targets, self.choices.connection)

    @cached_property
    def tables(self) -> list[str]:
        try:
            return catalog.tables(self.target) if self.target and self.is_to_database else []
        except StepError as error:
            self.database_fault = unreadable(error)
            return []

    @cached_property
    def table(self) -> str:
        """One that is there. Empty if a new one is to be created."""
        if self.choices.table or self.choices.new_table:
            return self.choices.table if self.choices.table in self.tables and self.choices.table else ""
        found = NameMatcher([(name,) for name in self.tables]).source_for(self.subject)
        return found[0] if found else ""

    @cached_property
    def new_table(self) -> str:
        names = (_identifier(self.subject) + f"_{n}" * (n > 1) for n in range(1, len(self.tables) + 2))
        return self.choices.new_table or next(name for name in names if not self._has_table(name))

    @cached_property
    def description(self) -> TableDescription:
        try:
            return catalog.table(self.target, self.table) if self.target and self.table else TableDescription()
        except StepError as error:
            self.database_fault = unreadable(error)
            return TableDescription()

    @cached_property
    def into(self) -> dict[str, str]:
        """By each of the file's columns, the one that it fills. Empty if it is left out."""
        proposed = {name: name for name in self.columns}
        if self.table:
            matcher = NameMatcher([(name,) for name in self.columns])
            found = {path[0]: name for name in reversed(self.description.names) if (path := matcher.source_for(name))}
            proposed = {name: found.get(name, "") for name in self.columns}
        elif self.is_to_database:
            seen = Counter[str]()
            for name in self.columns:
                seen[plain := _identifier(name)] += 1
                proposed[name] = f"{plain}_{seen[plain]}" if seen[plain] > 1 else plain
        return {name: self.choices.into.get(name, into) for name, into in proposed.items()}

    @property
    def taken(self) -> list[FileColumn]:
        return [column for name, column in self.columns.items() if self.into[name]]

    @property
    def unfilled(self) -> list[str]:
        return [name for name in self.description.names if name not in self.into.values()]

    @cached_property
    def key(self) -> list[str]:
        if not self.is_to_database:
            return []
        if self.choices.key is not None:
            return self.choices.key
        if not self.table:
            return keys.suggest(self.taken)
        filling = {into: name for name, into in self.into.items()}
        key = [filling.get(name, "") for name in self.description.primary_key]
        return key if all(key) else []

    @property
    def key_warning(self) -> str:
        return keys.fault([self.columns[name] for name in self.key if name in self.columns])

    # Where later files come from

    @cached_property
    def folder(self) -> Connection | None:
        return _chosen(self.connections(STORAGE), self.choices.folder) if self.is_from_folder else None

    @property
    def pattern(self) -> str:
        return self.choices.pattern or pattern_like(self.upload.name)

    # What is still to be settled

    def problems(self) -> Iterator[Problem]:
        if self.profile.fault:
            yield Problem("layout", self.profile.fault)
            return
        for field in ("types", "into", "key"):
            unknown = (name for name in getattr(self.choices, field) or () if name not in self.columns)
            yield from (Problem(field, no_such("column", name, self.columns)) for name in unknown)
        for column in self.taken:
            if not self.fit_of(column):
                yield Problem(f"types.{column.name}", f"Choose how {quoted(column.name)} is read.")
        if self.target or self.is_left_open:
            yield from self._target_problems()
        else:
            yield Problem("connection", "Choose where the rows go.")
        if self.is_from_folder and not self.folder:
            yield Problem("folder", "Choose the folder to watch, or upload each file.")

    def _target_problems(self) -> Iterator[Problem]:
        is_new = self.is_to_database and not self.table
        if not self.description.columns and self.database_fault:
            yield Problem("connection", self.database_fault)
            return
        if is_new and self.choices.table:
            yield Problem("table", no_such("table", self.choices.table, self.tables))
        elif is_new and (fault := name_fault(self.new_table)):
            yield Problem("new_table", fault)
        elif is_new and self._has_table(self.new_table):
            yield Problem("new_table", "There is already a table of that name. Choose it, or give another name.")
        if not self.taken:
            yield Problem("into", "Every column is left out. Choose where at least one goes.")
        uses = Counter(into.casefold() for into in self.into.values())
        for name, into in self.into.items():
            if into and uses[into.casefold()] > 1:
                yield Problem(f"into.{name}", f"Two columns go to {quoted(into)}.")
            elif into and self.table and into not in self.description.names:
                yield Problem(f"into.{name}", no_such("column", into, self.description.names))
            elif into and is_new and (fault := name_fault(into)):
                yield Problem(f"into.{name}", fault)
            elif not into and name in self.key:
                yield Problem(f"into.{name}", "This column is part of the key, so it can't be left out.")

    def _has_table(self, name: str) -> bool:
        return name.casefold() in map(str.casefold, self.tables)


def _chosen(offered: dict[str, Connection], code: str | None) -> Connection | None:
    """Where there is only one, it need not be chosen."""
    return offered.get(code) if code else next(iter(offered.values())) if len(offered) == 1 else None


def _identifier(text: str) -> str:
    """“Unit price (€)” gives unit_price, which a query can name without quotation marks."""
    words = "_".join(words_in(text.lower().replace("#", " no").replace("%", " percent")))
    return words.encode()[: LONGEST_NAME - 4].decode(errors="ignore") or "column"
