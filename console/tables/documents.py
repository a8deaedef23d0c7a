"""What saves a table, or some of its rows."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from console.accounts.granting import Grants
from console.common.validation import Document, Name
from console.flows.fields import one_or_more
from console.flows.tables.layout import ColumnType

MAX_ROWS = 100_000
MAX_COLUMNS = 50
MAX_KEY_COLUMNS = 5

Rows = Annotated[list[dict[str, Any]], Field(max_length=MAX_ROWS)]


class ColumnDocument(Document):
    name: Name
    type: ColumnType = "text"
    was: Name | None = Field(None, description="Its name until now, if it is being renamed.")

    @model_validator(mode="after")
    def _on_one_line(self) -> Self:
        if len(self.name.splitlines()) > 1:
            raise ValueError("A column's name must be on one line.")
        return self


class TableDocument(Document):
    name: Name
    columns: Annotated[list[ColumnDocument], Field(min_length=1, max_length=MAX_COLUMNS)]
    key: Annotated[list[Name], BeforeValidator(one_or_more)] = Field(
        [], max_length=MAX_KEY_COLUMNS, description="The column or columns that tell rows apart. By default the first."
    )
    rows: Rows | None = Field(None, description="All of them, in order. If this is left out, the rows stay.")
    granted_to: Grants | None = Field(None, description="If this is left out, the grants stay.")
    code: str = Field("", description="GET gives it, and PUT ignores it.")
    revision: int = Field(0, description="GET gives it, and PUT ignores it.")


class RowsDocument(Document):
    rows: Rows = Field([], description="Each is added, or changes the columns that it names in the row with its key.")
    delete: Rows = Field([], description="The keys of the rows to delete.")
