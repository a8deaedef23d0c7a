"""The base classes of gallery templates. A template's form, validation and API schema come from its blanks."""

import json
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any, ClassVar, NamedTuple
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, StringConstraints

from console.common.errors import Invalid
from console.common.validation import Code, Name
from console.common.wording import quoted
from console.connections.catalog import TableDescription
from console.flows import messages
from console.flows.errors import StepError
from console.flows.fields import FieldGroup, FieldNames, FormField, Kind, form_of, setting

Data = dict[str, Any]

ABOUT_COLUMNS = (Kind.FIELD, Kind.FIELDS, Kind.MAPPING)

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]
OptionalText = Annotated[str, StringConstraints(strip_whitespace=True, max_length=1000)]
Columns = Annotated[FieldNames, setting(Kind.FIELDS, "Columns", "If none is chosen, all are taken.")]
Key = Annotated[
    FieldNames,
    setting(Kind.FIELDS, "Key", "The columns that tell one row from another. If none is chosen, the primary key."),
]


def _addresses(text: str) -> str:
    for entry in messages.entries([text]) or [text]:
        try:
            messages.address(entry)
        except ValueError as error:
            raise ValueError(f"{quoted(entry)} can't be written to. {error}") from None
    return text


MailServer = Annotated[Code, setting(Kind.CONNECTION, "Mail server", "", types=["smtp"])]
Recipients = Annotated[Text, AfterValidator(_addresses), setting(Kind.TEXT, "To", "Put commas between addresses.")]


class Topic(StrEnum):
    """The gallery's headings."""

    LOAD = "Load a database"
    SEND = "Send files and messages"
    FINANCE = "Banks and Oracle Fusion"


class TemplateInputs(NamedTuple):
    """What a template knows besides its blanks."""

    zone: ZoneInfo
    first_due: datetime | None  # if its schedule were started now
    tables: Mapping[str, TableDescription]  # by the blank that names each

    @property
    def table(self) -> TableDescription:
        return self.tables["table"]


class GalleryTemplate(FieldGroup):
    """Blanks are declared with `setting`. One that has the name of a step's field shows that field's problems."""

    slug: ClassVar[str]
    title: ClassVar[str]
    summary: ClassVar[str]
    icon: ClassVar[str]
    topic: ClassVar[Topic] = Topic.SEND
    when: ClassVar[str] = ""  # its schedule, in a few words
    promise: ClassVar[str]  # what becomes of the work of a run that fails
    time_columns: ClassVar[tuple[str, ...]] = ()  # the blanks that must name a column of dates or times
    previews_file: ClassVar[bool] = False  # its form shows the file that it would write
    do_not_call_in_templates: ClassVar[bool] = True  # so that a page can read these from the class

    name: Name | None = None
    code: Code | None = None

    @abstractmethod
    def flow(self, inputs: TemplateInputs) -> Data:
        """The `steps` and any `parameters` of the integration's file."""

    def schedule(self) -> Data | None:
        """The schedule's definition without its time zone, which is the user's."""
        return None

    @classmethod
    def picked_blank(cls) -> tuple[FormField, str] | None:
        """The blank that a dialog fills in, with the blank that names its connection: the last such before it."""
        connection = ""
        for blank in form_of(cls):
            if blank.picker:
                return blank, connection
            connection = blank.name if blank.kind is Kind.CONNECTION else connection
        return None

    @classmethod
    def column_blanks(cls) -> Iterator[tuple[FormField, str]]:
        """Each blank that names columns, with the blank that names their table: the last such before it."""
        table = ""
        for blank in form_of(cls):
            if blank.kind is Kind.TABLE:
                table = blank.name
            elif blank.kind in ABOUT_COLUMNS:
                yield blank, table


class TableTemplate(GalleryTemplate):
    """Blanks of the kinds FIELD and FIELDS, and the keys of a MAPPING, name columns."""

    database: Code = setting(Kind.CONNECTION, "Database", "", types=["database"])
    table: Name = setting(Kind.TABLE, "Table", "")


def key_of(table: TableDescription, chosen: list[str]) -> list[str]:
    if key := chosen or table.primary_key:
        return key
    raise Invalid.at("key", "The table has no primary key. Choose the columns that tell one row from another.")


def fields_for(table: TableDescription, chosen: dict[str, str] | None, key: list[str]) -> dict[str, str]:
    """The source's field for each column, which by default has the column's own name."""
    fields = chosen or {name: name for name in table.names}
    if unfilled := [name for name in key if name not in fields]:
        raise Invalid.at("fields", f"The column {quoted(unfilled[0])} is part of the key, so it needs a field.")
    return fields


def named_columns(table: TableDescription, **columns: str | None) -> str:
    """For a query's list of columns: those that were chosen, under names that later steps can rely on."""
    return ", ".join(f"{table.quoted_columns[column]} as {name}" for name, column in columns.items() if column)


def stop_if(id: str, condition: str, **stop: str) -> Data:
    then = [{"id": f"{id}_stop", "type": "stop", **stop}]
    return {"id": id, "type": "if", "condition": f"{{{{ {condition} }}}}", "then": then}


def unreadable(error: StepError) -> str:
    return f"Its tables can't be read. {error.message}"


def literal(text: str) -> str:
    """Escapes typed text for a field that takes expressions, so that no brace in it starts one."""
    return text.replace("{", '{{ "{" }}')


def constant(text: str) -> str:
    """Typed text, as a value within an expression."""
    return json.dumps(text, ensure_ascii=False)


def field_of_row(name: str, *filters: str) -> str:
    return f"{{{{ {' | '.join([f'row[{constant(name)}]', *filters])} }}}}"
