"""An integration's parameters: values that people can set, and that are kept from run to run."""

import re
from datetime import UTC, date, datetime, tzinfo
from decimal import Decimal
from typing import Annotated, Any, Literal, TypedDict, TypeGuard

from pydantic import AfterValidator, Field, ValidationInfo, field_serializer, field_validator

from console.common.times import EPOCH, parse_instant
from console.common.validation import Remark
from console.flows.errors import RecordError
from console.flows.fields import FieldGroup
from console.flows.records.numbers import Number, read_number
from console.flows.records.values import as_text, plain, read_boolean

MAX_TEXT = 10_000

Type = Literal["text", "number", "boolean", "datetime", "file"]

_BLANK: dict[str, Any] = {"text": "", "number": 0, "boolean": False, "datetime": EPOCH, "file": None}
_WANTED = {"text": "text", "number": "a number", "boolean": "true or false", "datetime": "a date and time"}

ONLY_UPLOADED = "This parameter takes a file, which is uploaded with Submit Now. It can't be typed, set or stored."


class FileValue(TypedDict):
    """What a run records of the file that a parameter was given. Steps get the file itself."""

    name: str
    size: int
    sha256: str


def is_file_value(value: object) -> TypeGuard[FileValue]:
    return isinstance(value, dict) and value.keys() == FileValue.__annotations__.keys()


def _name(text: str) -> str:
    if not re.fullmatch(r"[^\W\d]\w{0,63}", text := text.strip()):
        raise ValueError("Use up to 64 letters, digits and _, and start with a letter.")
    return text


ParameterName = Annotated[str, AfterValidator(_name)]


class Parameter(FieldGroup):
    """A parameter always has a value. With no default it starts as empty text, 0, false or the start of 1970.

    The exception is a file, which each run is given by the person who submits it.
    """

    name: ParameterName
    type: Type = "text"
    default: Any = Field(None, validate_default=True)
    description: Remark = ""
    earlier_names: list[ParameterName] = Field([], max_length=100)  # newest first; a value under one still counts

    @property
    def names(self) -> tuple[str, ...]:
        return self.name, *self.earlier_names

    @property
    def is_file(self) -> bool:
        return self.type == "file"

    def document(self) -> dict[str, Any]:
        unused = {field for field in ("description", "earlier_names") if not getattr(self, field)}
        return self.model_dump(mode="json", exclude=unused, exclude_none=True)

    def read(self, value: Any, zone: tzinfo = UTC) -> Any:
        """The typed value of anything stored or typed. A time that names no zone is in `zone`."""
        return _read(self.type, value, zone)

    @field_validator("default")
    @classmethod
    def _typed(cls, value: Any, info: ValidationInfo) -> Any:
        if "type" not in info.data:
            return None
        return _BLANK[info.data["type"]] if value in (None, "") else _read(info.data["type"], value, UTC)

    @field_serializer("default")
    def _written(self, value: Any) -> Any:
        return as_text(value) if isinstance(value, Decimal | datetime) else value


def _read(type: Type, value: Any, zone: tzinfo) -> Any:
    if type == "file":
        raise ValueError(ONLY_UPLOADED)
    text = as_text(plain(value))
    if isinstance(value, list | dict) or (type != "text" and not text.strip()):
        raise ValueError(f"This must be {_WANTED[type]}.")
    if len(text) > MAX_TEXT:
        raise ValueError(f"This can be at most {MAX_TEXT:,} characters long.")
    if "\x00" in text:
        raise ValueError("This holds a null character, which can't be stored.")
    try:
        match type:
            case "number":
                return _number(text)
            case "boolean":
                return read_boolean(text)
            case "datetime" if isinstance(value, datetime) and value.tzinfo:
                return value.astimezone(UTC)
            case "datetime" if isinstance(value, str | date):
                return parse_instant(text, zone)
            case "datetime":
                raise ValueError("This must be a date and time, as in 2027-01-31 18:00.")
    except RecordError as error:
        raise ValueError(error.detail or error.message) from None
    return text


def _number(text: str) -> Number:
    """Either decimal mark will do, where the text allows only one reading."""
    try:
        read_number(text, ".")
    except RecordError:
        if "," in text:
            return read_number(text, ",")
    return read_number(text, hint="Leave out the thousands mark, or use a decimal point.")
