"""The columns that a step lists: names for a table with no header, and with them widths for a fixed-width file."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, StringConstraints, model_serializer, model_validator

from console.flows.fields import FieldGroup, Kind, setting
from console.flows.formats.base import MAX_COLUMNS, FormatOptions, split_names
from console.flows.records.numbers import MAX_DIGITS

MAX_WIDTH = 32_767


def _fill(given: Any) -> Any:
    fill = {"space": " ", "zero": "0", "": " "}.get(str(given).lower(), str(given))
    if len(fill) != 1 or not (fill.isprintable() and fill.isascii()):
        raise ValueError("Give one plain character, such as 0 or a space.")
    return fill


class ColumnLayout(FieldGroup):
    """One that has only a name is written as that name."""

    name: Annotated[str, StringConstraints(strip_whitespace=True, max_length=500, pattern=r"^[^\x00]*$")] = setting(
        Kind.FIELD, "Name", "With none, the column is a filler, which is not read.", default=""
    )
    width: int | None = setting(Kind.NUMBER, "Width", "In positions.", default=None, ge=1, le=MAX_WIDTH)
    align: Literal["left", "right"] | None = setting(
        Kind.CHOICE,
        "Align",
        "If not chosen, right with decimals or zeros, and otherwise left.",
        default=None,
        labels={"": "Usual"},
    )
    fill: Annotated[str, BeforeValidator(_fill)] = setting(
        Kind.TEXT, "Fill", "The character in the rest of the width. A space, if not given.", default=" "
    )
    decimals: int | None = setting(
        Kind.NUMBER, "Decimals", "Implied places: with 2, 1250 is 12.50.", default=None, ge=0, le=MAX_DIGITS // 2
    )

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, data: Any) -> Any:
        return {"name": data} if isinstance(data, str) else data

    @model_serializer(mode="wrap")
    def _as_name(self, dump: Callable[[Any], Any]) -> Any:
        return self.name if self.is_only_name else dump(self)

    def __str__(self) -> str:
        return self.name

    @property
    def is_only_name(self) -> bool:
        return (self.width, self.align, self.fill, self.decimals) == (None, None, " ", None)

    @property
    def is_right(self) -> bool:
        return self.align == "right" if self.align else self.decimals is not None or self.fill == "0"


class ColumnOptions(FormatOptions):
    columns: Annotated[list[ColumnLayout], BeforeValidator(split_names), Field(max_length=MAX_COLUMNS)] = setting(
        Kind.COLUMNS,
        "Columns",
        "In order. For fixed width, each with its width. To read a table that has no header, their names.",
        default=[],
        advanced=True,
    )

    @property
    def column_names(self) -> list[str]:
        return list(map(str, self.columns))
