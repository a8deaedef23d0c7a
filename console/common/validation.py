"""Checks what people and programs send against a schema, and words the faults for someone who doesn't program."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Number
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints, ValidationError, model_validator

from console.common.errors import Invalid, Problem

WORDING = {
    "missing": "This is required.",
    "extra_forbidden": "There is no such field. Check the spelling, or remove it.",
    "string_type": "This must be text.",
    "string_too_short": "This can't be empty.",
    "string_too_long": "This can be at most {max_length} characters long.",
    "int_type": "This must be a whole number.",
    "int_parsing": "This must be a whole number.",
    "int_from_float": "This must be a whole number.",
    "bool_type": "This must be true or false.",
    "bool_parsing": "This must be true or false.",
    "list_type": "This must be a list.",
    "tuple_type": "This must be a list.",
    "dict_type": "This must be a set of named fields.",
    "model_type": "This must be a set of named fields.",
    "model_attributes_type": "This must be a set of named fields.",
    "too_short": "This needs at least {min_length}.",
    "too_long": "This can hold at most {max_length}.",
    "greater_than_equal": "This must be at least {ge}.",
    "less_than_equal": "This must be at most {le}.",
    "enum": "This must be {expected}.",
    "literal_error": "This must be {expected}.",
    "union_tag_invalid": "{discriminator} must be one of {expected_tags}, not '{tag}'.",
    "union_tag_not_found": "{discriminator} is required.",
    "value_error": "{error}",
}


class Document(BaseModel):
    """A schema for something that is sent in. A field that it doesn't know is a fault, never ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, validate_by_name=True, serialize_by_alias=True)

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, data: Any) -> Any:
        """A field that is left blank in YAML, or is null in JSON, is not given."""
        return {name: value for name, value in data.items() if value is not None} if isinstance(data, dict) else data


D = TypeVar("D", bound=BaseModel)


def parse(schema: type[D], data: object) -> D:
    try:
        return schema.model_validate(data)
    except ValidationError as error:
        raise Invalid.listing(problems_in(error.errors(), data)) from None


def problems_in(faults: Iterable[Mapping[str, Any]], data: object) -> list[Problem]:
    """Pydantic's validation errors in our words. They never quote the value, which may be a secret."""
    return [Problem(_field(fault["loc"], data), _message(fault)) for fault in faults]


def _message(fault: Mapping[str, Any]) -> str:
    if fault["type"] not in WORDING:
        return f"{fault['msg']}."
    facts = {name: f"{fact:,}" if isinstance(fact, Number) else fact for name, fact in fault.get("ctx", {}).items()}
    return WORDING[fault["type"]].format(**facts)


def _field(location: Sequence[Any], data: Any) -> str:
    """The dotted path of a fault, without the tags that pydantic puts in for the members of a union."""
    path = []
    for position, part in enumerate(location, start=1):
        if (isinstance(data, dict) and part in data) or (isinstance(data, list) and isinstance(part, int)):
            data = data[part]
        elif isinstance(data, dict) and (position < len(location) or part in data.values()):
            continue
        path.append(str(part))
    return ".".join(path)


def known_format(known: int) -> AfterValidator:
    """Validates a file's `format` number."""

    def check(format: int) -> int:
        if format != known:
            raise ValueError(f"This version of Tickwell reads format {known}. A later format needs a later version.")
        return format

    return AfterValidator(check)


def _code(text: str) -> str:
    if not (text.isascii() and text[:1].isalnum() and text.replace("_", "").replace("-", "").isalnum()):
        raise ValueError("Use only the letters A to Z, digits, _ and -, and start with a letter or digit.")
    return text


def one_line(text: str) -> str:
    if not text.isprintable():
        raise ValueError("This must be one line of text.")
    return text


def _storable(text: str) -> str:
    if "\x00" in text:
        raise ValueError("This holds a null character, which can't be stored.")
    return text


Code = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=64), AfterValidator(_code)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200), AfterValidator(_storable)]
Remark = Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000), AfterValidator(_storable)]
Id = Annotated[int, Field(ge=1, le=2**63 - 1)]  # of a row


class _Coded(Document):
    code: Code


def parse_code(code: object) -> str:
    """For one that comes in an address or a file's name. A refusal blames the field `code`."""
    return parse(_Coded, {"code": code}).code
