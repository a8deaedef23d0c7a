"""How a step declares its fields. Its form, validation, API schema and docs all come from this one declaration."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, Field, StringConstraints

from console.validation import Document


class Kind(StrEnum):
    """What a field holds, and so which control the designer shows for it."""

    SOURCE = "source"  # the id of an earlier step that gives records, or STEP.rejected
    CONNECTION = "connection"  # the code of a connection of one of `types`, which may name a family of them
    TEMPLATE = "template"
    CONDITION = "condition"
    MAPPING = "mapping"  # names, each with a template
    FIELD = "field"  # the name of a field of the step's source
    FIELDS = "fields"
    FIELD_PAIRS = "field_pairs"  # fields of the source, each with a field of a second source
    CHOICE = "choice"
    SQL = "sql"
    TABLE = "table"
    PARAMETER = "parameter"
    INTEGRATION = "integration"
    STEPS = "steps"
    TEXT = "text"  # with no expressions
    NUMBER = "number"
    BOOLEAN = "boolean"
    GROUP = "group"  # a Part, with fields of its own
    LIST = "list"  # several Parts
    NAMED = "named"  # names, each with a Part


def ask(
    kind: Kind,
    title: str,
    help: str,
    *,
    per_record: bool = False,
    types: Sequence[str] = (),
    advanced: bool = False,
    **field: Any,
) -> Any:
    """Declares a field. `per_record` puts `row` in scope; other options, such as `default`, are pydantic's."""
    marks = {"x-per-record": per_record, "x-connection-types": list(types), "x-advanced": advanced}
    extra: dict[str, Any] = {"x-kind": kind.value} | {name: mark for name, mark in marks.items() if mark}
    return Field(title=title, description=help, json_schema_extra=extra, **field)


class Part(Document):
    """A step, or a group of fields within one."""


@dataclass(frozen=True, slots=True)
class FormField:
    name: str  # as in the file
    attribute: str  # as in Python
    kind: Kind
    title: str
    help: str
    required: bool
    default: Any
    per_record: bool
    advanced: bool
    connection_types: tuple[str, ...]
    choices: tuple[Any, ...]
    parts: tuple[type[BaseModel], ...]  # what a group, or each item of a list, may be


@cache
def form_of(model: type[BaseModel]) -> tuple[FormField, ...]:
    """The fields that were declared with `ask`, in order."""
    form = []
    for attribute, field in model.model_fields.items():
        extra: Any = field.json_schema_extra or {}
        if "x-kind" not in extra:
            continue
        inner = [] if extra["x-kind"] == Kind.STEPS else list(_within(field.annotation))
        form.append(
            FormField(
                name=field.alias or attribute,
                attribute=attribute,
                kind=Kind(extra["x-kind"]),
                title=field.title or "",
                help=field.description or "",
                required=field.is_required(),
                default=None if field.is_required() else field.get_default(call_default_factory=True),
                per_record="x-per-record" in extra,
                advanced="x-advanced" in extra,
                connection_types=tuple(extra.get("x-connection-types", ())),
                choices=tuple(choice for each in inner if get_origin(each) is Literal for choice in get_args(each)),
                parts=tuple(each for each in inner if isinstance(each, type) and issubclass(each, BaseModel)),
            )
        )
    return tuple(form)


def _within(annotation: Any) -> Iterator[Any]:
    yield annotation
    for argument in get_args(annotation):
        yield from _within(argument)


def one_or_more(value: Any) -> Any:
    return [value] if isinstance(value, str | dict) else value


FieldName = Annotated[str, StringConstraints(min_length=1, max_length=500, pattern=r"^[^\x00]*$")]
FieldNames = Annotated[list[FieldName], BeforeValidator(one_or_more)]
SourceId = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80)]

Source = Annotated[SourceId, ask(Kind.SOURCE, "Records", "The earlier step whose records to use.", alias="from")]
OnError = Annotated[
    Literal["fail", "set_aside"],
    ask(Kind.CHOICE, "If a record is bad", "Fail the run, or set the record aside with its cause and go on."),
]
