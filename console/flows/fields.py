"""How steps, connection types and gallery templates declare their settings.

The form, the validation, the API's schema and the reference all come from this one declaration.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, Field, SecretStr, StringConstraints

from console.common.validation import Document
from console.flows.templates import Value


class Kind(StrEnum):
    """What a field holds, and so which control a form shows for it."""

    SOURCE = "source"  # the id of an earlier step that gives records, or one of its sides, such as STEP.rejected
    SOURCES = "sources"
    FILE = "file"  # the id of an earlier step that gives a file
    FILES = "files"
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
    TABLE = "table"  # in a database
    KEPT_TABLE = "kept_table"  # the code of one of Tickwell's own
    PARAMETER = "parameter"
    INTEGRATION = "integration"
    STEPS = "steps"
    TEXT = "text"  # with no expressions
    TIME_ZONE = "time_zone"
    NUMBER = "number"
    BOOLEAN = "boolean"
    GROUP = "group"  # a nested model, with fields of its own
    LIST = "list"  # several groups
    COLUMNS = "columns"  # of a file: names, or groups with a name and a width
    NAMED = "named"  # names, each with a group


def setting(
    kind: Kind,
    title: str,
    help: str | None = None,
    *,
    labels: Mapping[str, str] | None = None,  # by choice; the one under "" says what choosing none means
    advanced: bool = False,  # folded away under More options
    multiline: bool = False,
    in_parts: bool = False,  # a template that the designer shows as a row for each text and value
    picker: Literal["", "files", "folder", "list"] = "",  # a dialog fills it in, from the connection declared before it
    types: Sequence[str] = (),  # of connection
    per_record: bool = False,  # in a step: its expressions can use `row`
    address: bool = False,  # in a connection: it decides where secrets go, so changing it means typing them again
    learnt: bool = False,  # in a connection: Test fills it in, and a change of address clears it
    kept: bool = False,  # in a connection: the stored value stays when it is left out
    **field: Any,
) -> Any:
    """Declares a field. Other options, such as `default` and `examples`, are those of pydantic's `Field`."""
    marks = {"x-per-record": per_record, "x-connection-types": tuple(types), "x-advanced": advanced}
    marks |= {"x-labels": labels, "x-multiline": multiline, "x-address": address, "x-learnt": learnt, "x-kept": kept}
    marks |= {"x-picker": picker, "x-in-parts": in_parts}
    extra: dict[str, Any] = {"x-kind": kind.value} | {name: mark for name, mark in marks.items() if mark}
    return Field(title=title, description=help, json_schema_extra=extra, **field)


class FieldGroup(Document):
    """A step, or a group of fields within one."""


@dataclass(frozen=True, slots=True)
class FormField:
    """One field that was declared with `setting`."""

    name: str  # as in the file
    attribute: str  # as in Python
    kind: Kind
    title: str
    help: str
    required: bool
    default: Any
    example: str
    is_secret: bool
    choices: tuple[Any, ...]
    parts: tuple[type[BaseModel], ...]  # what a group, or each item of a list, may be
    labels: Mapping[str, str]
    advanced: bool = False
    multiline: bool = False
    in_parts: bool = False
    picker: str = ""
    connection_types: tuple[str, ...] = ()
    per_record: bool = False
    address: bool = False
    learnt: bool = False
    kept: bool = False
    nests: bool = False  # its values may be objects and lists
    when: tuple[str, str] | None = None  # if flattened out of a union: the path of its tag, and the tag that it needs

    @property
    def variants(self) -> dict[str, type[BaseModel]]:
        """`parts` by their tags. One with no tag is under "yes"."""
        return {"".join(tag_of(part).values()) or "yes": part for part in self.parts}

    def label_of(self, choice: Any) -> str:
        text = "" if choice is None else str(choice)
        return self.labels.get(text) or (text[:1].upper() + text[1:]).replace("_", " ")


@cache
def form_of(model: type[BaseModel]) -> tuple[FormField, ...]:
    """The fields that were declared with `setting`, in order."""
    form = []
    for attribute, field in model.model_fields.items():
        extra: Any = field.json_schema_extra or {}
        marks = {name.removeprefix("x-").replace("-", "_"): mark for name, mark in extra.items()}
        if "kind" not in marks:
            continue
        inner = [] if marks["kind"] == Kind.STEPS else list(_within(field.annotation))
        form.append(
            FormField(
                name=field.alias or attribute,
                attribute=attribute,
                kind=Kind(marks.pop("kind")),
                title=field.title or "",
                help=field.description or "",
                required=field.is_required(),
                default=None if field.is_required() else field.get_default(call_default_factory=True),
                example=next(iter(field.examples or ()), ""),
                is_secret=SecretStr in inner,
                nests=any(isinstance(each, type) and issubclass(each, Value) for each in inner),
                choices=tuple(choice for each in inner if get_origin(each) is Literal for choice in get_args(each)),
                parts=tuple(each for each in inner if isinstance(each, type) and issubclass(each, BaseModel)),
                labels=marks.pop("labels", {}),
                **marks,
            )
        )
    return tuple(form)


def _within(annotation: Any) -> Iterator[Any]:
    yield annotation
    for argument in get_args(annotation):
        yield from _within(argument)


def tag_of(part: type[BaseModel]) -> dict[str, str]:
    """The discriminator of a union's member, with its value: a field that is not a setting, and has one value."""
    declared = {field.attribute for field in form_of(part)}
    values = {name: get_args(each.annotation) for name, each in part.model_fields.items() if name not in declared}
    return {name: value[0] for name, value in values.items() if len(value) == 1 and isinstance(value[0], str)}


def part_in(field: FormField, data: Mapping[str, Any]) -> type[BaseModel] | None:
    """The member of the field's union that this data is for."""
    return next((part for part in field.parts if tag_of(part).items() <= data.items()), None)


def groups_in(value: Any) -> list[dict[str, Any]]:
    """The items of a stored LIST or COLUMNS, where one group may stand alone, and a column may be just its name."""
    return [{"name": item} if isinstance(item, str) else item for item in one_or_more(value or [])]


def one_or_more(value: Any) -> Any:
    return [value] if isinstance(value, str | dict) else value


FieldName = Annotated[str, StringConstraints(min_length=1, max_length=500, pattern=r"^[^\x00]*$")]
FieldNames = Annotated[list[FieldName], BeforeValidator(one_or_more)]
SourceId = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80)]

Source = Annotated[SourceId, setting(Kind.SOURCE, "Records", "The earlier step whose records to use.", alias="from")]
FIRST_OR_LAST = {"fail": "Treat as bad records", "first": "Use the first", "last": "Use the last"}
ON_ERROR = {"": "As set for the integration", "fail": "Fail the run", "set_aside": "Set aside"}
OnError = Annotated[
    Literal["fail", "set_aside"] | None,
    setting(
        Kind.CHOICE,
        "If a record is bad",
        "Fail the run, or set the record aside with its cause and go on.",
        labels=ON_ERROR,
    ),
]
