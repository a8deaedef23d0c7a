"""How a step declares its fields. Its form, validation, API schema and docs all come from this one declaration."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, Field, StringConstraints

from console.common.validation import Document


class Kind(StrEnum):
    """What a field holds, and so which control the designer shows for it."""

    SOURCE = "source"  # the id of an earlier step that gives records, or STEP.rejected
    CONNECTION = "connection"  # the code of a connection of one of `types`, which may name a family of them
    TEMPLATE = "template"
    CONDITION = "condition"
    MAPPING = "mapping"  # names, each with a template
    FIELD = "field"  # the name of a field of the step's source
    FIELDS = "fields"
    NAMES = "names"  # several that are typed, and are not fields of the source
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


def setting(
    kind: Kind,
    title: str,
    help: str,
    *,
    per_record: bool = False,
    types: Sequence[str] = (),
    advanced: bool = False,
    labels: Mapping[str, str] | None = None,
    **field: Any,
) -> Any:
    """Declares a field. `per_record` puts `row` in scope; other options, such as `default`, are pydantic's.

    `labels` are what people read for each choice. The one under "" says what choosing none means, which may be the
    same as one of the choices.
    """
    marks = {"x-per-record": per_record, "x-connection-types": list(types), "x-advanced": advanced, "x-labels": labels}
    extra: dict[str, Any] = {"x-kind": kind.value} | {name: mark for name, mark in marks.items() if mark}
    return Field(title=title, description=help, json_schema_extra=extra, **field)


class FieldGroup(Document):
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
    labels: Mapping[str, str]
    parts: tuple[type[BaseModel], ...]  # what a group, or each item of a list, may be

    def label_of(self, choice: Any) -> str:
        text = "" if choice is None else str(choice)
        return self.labels.get(text) or (text[:1].upper() + text[1:]).replace("_", " ")


@cache
def form_of(model: type[BaseModel]) -> tuple[FormField, ...]:
    """The fields that were declared with `setting`, in order."""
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
                labels=extra.get("x-labels", {}),
                parts=tuple(each for each in inner if isinstance(each, type) and issubclass(each, BaseModel)),
            )
        )
    return tuple(form)


def _within(annotation: Any) -> Iterator[Any]:
    yield annotation
    for argument in get_args(annotation):
        yield from _within(argument)


def tag_of(part: type[BaseModel]) -> dict[str, str]:
    """The field that tells this kind of part from the others: one that is not asked for, and has one value."""
    asked = {field.attribute for field in form_of(part)}
    values = {name: get_args(each.annotation) for name, each in part.model_fields.items() if name not in asked}
    return {name: value[0] for name, value in values.items() if len(value) == 1 and isinstance(value[0], str)}


def part_in(field: FormField, data: Mapping[str, Any]) -> type[BaseModel] | None:
    """Which of the field's kinds of part this is."""
    return next((part for part in field.parts if tag_of(part).items() <= data.items()), None)


def one_or_more(value: Any) -> Any:
    return [value] if isinstance(value, str | dict) else value


FieldName = Annotated[str, StringConstraints(min_length=1, max_length=500, pattern=r"^[^\x00]*$")]
FieldNames = Annotated[list[FieldName], BeforeValidator(one_or_more)]
SourceId = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80)]

Source = Annotated[SourceId, setting(Kind.SOURCE, "Records", "The earlier step whose records to use.", alias="from")]
FIRST_OR_LAST = {"fail": "Treat as bad records", "first": "Use the first", "last": "Use the last"}
OnError = Annotated[
    Literal["fail", "set_aside"],
    setting(
        Kind.CHOICE,
        "If a record is bad",
        "Fail the run, or set the record aside with its cause and go on.",
        labels={"fail": "Fail the run", "set_aside": "Set aside"},
    ),
]
