"""The base classes of gallery templates. A template's form, validation and API schema come from its blanks."""

import json
from abc import abstractmethod
from datetime import datetime
from typing import Annotated, Any, ClassVar, NamedTuple
from zoneinfo import ZoneInfo

from pydantic import StringConstraints

from console.common.errors import Invalid
from console.common.validation import Code, Name
from console.connections.catalog import TableDescription
from console.flows.errors import StepError
from console.flows.fields import FieldGroup, FieldNames, Kind, setting

Data = dict[str, Any]

ABOUT_COLUMNS = (Kind.FIELD, Kind.FIELDS, Kind.MAPPING)

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]
OptionalText = Annotated[str, StringConstraints(strip_whitespace=True, max_length=1000)]
Columns = Annotated[FieldNames, setting(Kind.FIELDS, "Columns", "If none is chosen, all are taken.")]
Key = Annotated[
    FieldNames,
    setting(Kind.FIELDS, "Key", "The columns that tell one row from another. If none is chosen, the primary key."),
]


class TemplateInputs(NamedTuple):
    """What a template knows besides its blanks."""

    zone: ZoneInfo
    first_due: datetime | None  # if its schedule were started now
    table: TableDescription


class GalleryTemplate(FieldGroup):
    """Blanks are declared with `setting`. One that has the name of a step's field shows that field's problems."""

    slug: ClassVar[str]
    title: ClassVar[str]
    summary: ClassVar[str]
    icon: ClassVar[str]
    when: ClassVar[str] = ""  # its schedule, in a few words
    promise: ClassVar[str]  # what becomes of the work of a run that fails
    do_not_call_in_templates: ClassVar[bool] = True  # so that a page can read these from the class

    name: Name | None = None
    code: Code | None = None

    @abstractmethod
    def flow(self, inputs: TemplateInputs) -> Data:
        """The `steps` and any `parameters` of the integration's file."""

    def schedule(self) -> Data | None:
        """The schedule's definition without its time zone, which is the user's."""
        return None


class TableTemplate(GalleryTemplate):
    """A blank of the kind FIELD names a column of times. FIELDS, and the keys of a MAPPING, name any columns."""

    database: Code = setting(Kind.CONNECTION, "Database", "", types=["database"])
    table: Name = setting(Kind.TABLE, "Table", "")


def key_of(table: TableDescription, chosen: list[str]) -> list[str]:
    if key := chosen or table.primary_key:
        return key
    raise Invalid.at("key", "The table has no primary key. Choose the columns that tell one row from another.")


def unreadable(error: StepError) -> str:
    return f"Its tables can't be read. {error.message}"


def literal(text: str) -> str:
    """Escapes typed text for a field that takes expressions, so that no brace in it starts one."""
    return text.replace("{", '{{ "{" }}')


def field_of_row(name: str) -> str:
    return f"{{{{ row[{json.dumps(name, ensure_ascii=False)}] }}}}"
