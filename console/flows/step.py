"""What every step is. A new kind of step is one new file in `steps/`, with one subclass of Step."""

import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, TypeAlias

from pydantic import AfterValidator, Field, model_validator

from console.common.errors import Problem
from console.flows.context import Context
from console.flows.fields import FieldGroup, FormField, Kind, form_of
from console.flows.records.batches import free_name
from console.flows.records.schemas import UNKNOWN, FieldType, Schema, Schemas
from console.flows.records.store import Records
from console.flows.templates import Template

if TYPE_CHECKING:
    # When the program runs this is the union of all steps, which the registry supplies once it has found them.
    AnyStep: TypeAlias = "Step"

MAX_NAME_LENGTH = 100

Takes = Literal["each", "together", "all"]

RESERVED = frozenset({"params", "run", "row", "origin", "true", "false", "none", "null", "True", "False", "None"})


class Category(StrEnum):
    READ = "Read"
    SHAPE = "Shape"
    WRITE = "Write and send"
    CONTROL = "Control"


def _id(text: str) -> str:
    if not re.fullmatch(r"[^\W\d][\w-]{0,63}", text := text.strip()):
        raise ValueError("Use up to 64 letters, digits and _, and start with a letter.")
    if text in RESERVED:
        raise ValueError(f"“{text}” has a meaning of its own in expressions. Choose another id.")
    return text


def clean_name(text: str) -> str:
    """A step's name is one line, in any script."""
    if len(name := " ".join(text.replace("\x00", " ").split())) > MAX_NAME_LENGTH:
        raise ValueError(f"This can be at most {MAX_NAME_LENGTH} characters long.")
    return name


class Step(FieldGroup):
    """A step is shared between threads, so all that belongs to one run lives in its Context."""

    title: ClassVar[str]
    summary: ClassVar[str]
    icon: ClassVar[str]  # a Lucide name
    group: ClassVar[Category]
    gives_records: ClassVar[bool] = False
    keeps_fields: ClassVar[bool] = False  # its records have all the fields of its source's
    offers: ClassVar[tuple[str, ...]] = ()  # further parts of STEP in expressions, set with `context.offer`
    sides: ClassVar[tuple[str, ...]] = ()  # further sources, as STEP.name, filled through `context.side`
    loops: ClassVar[bool] = False  # its inner steps see one of its source's records, as `row` and under its id
    branches: ClassVar[bool] = False  # all that it does is choose which of its inner steps run
    repeats: ClassVar[bool] = False  # its inner steps run until its condition, which can use them, holds
    is_atomic: ClassVar[bool] = False  # what its inner steps write is saved together, or not at all
    shows_inner: ClassVar[bool] = False  # its inner steps always run, so later steps can use them
    rejects_own_rows: ClassVar[bool] = False  # what it sets aside is a row that it could not make a record of
    row_from: ClassVar[str] = ""  # the field that names the source of `row`, if that is not its own source

    id: Annotated[str, AfterValidator(_id)]
    name: Annotated[str, AfterValidator(clean_name)] = Field("", description="What people see in place of the id.")
    type: str  # each step narrows this to a Literal

    @model_validator(mode="before")
    @classmethod
    def _with_id(cls, data: Any) -> Any:
        """Memory and failed records go by the id, so one that is left out must not depend on a name or a place."""
        lacks_id = isinstance(data, dict) and data.get("name") and data.get("id") is None
        return data | {"id": data.get("type")} if lacks_id else data

    @property
    def label(self) -> str:
        """What pages and messages call it."""
        return self.name or self.id

    @abstractmethod
    def run(self, context: Context) -> Records | None:
        """Does the work, and returns the records that it gives, made with `context.collect`. Raises StepError."""

    def dry_run(self, context: Context) -> Records | None:
        """What Try does instead of `run`."""
        if self.writes:
            context.skip("Try writes and sends nothing.")
            return None
        return self.run(context)

    @property
    def writes(self) -> bool:
        """Whether it changes anything outside Tickwell."""
        return self.group is Category.WRITE

    @property
    def is_previewed(self) -> bool:
        """Whether `dry_run` is so harmless and cheap that the designer may do it unasked."""
        return True

    @property
    def repeatable(self) -> bool:
        """Whether running it again for the same records does no harm."""
        return not self.writes

    @property
    def target(self) -> str:
        """Where it sends what is not safe to repeat. The delivery log files its entries under this."""
        return "" if self.repeatable else f"{self.type} {vars(self).get('connection', '')}"

    def undoes(self, later: Any) -> bool:
        """Whether it may remove what that later step wrote in an earlier run."""
        return False

    @property
    def main_source(self) -> str:
        """The source whose records it works through, if it has just one such."""
        source = vars(self).get("source")
        return source if isinstance(source, str) else ""

    def feeders(self, side: str = "") -> Sequence[str]:
        """The sources whose records become its own, or those of one of its sides."""
        return [self.main_source] if self.main_source else []

    @property
    def pairs_off(self) -> bool:
        """Whether what it gives for a record depends on the records before that one."""
        return False

    @property
    def takes(self) -> Takes:
        """Each record by itself; together, as many as come (a new file); or all, to be right at all (a total)."""
        return "each" if self.main_source or self.gives_records else "together"

    @property
    def multiplies(self) -> bool:
        """Whether one record of its source may become several."""
        return self.gives_records and not self.keeps_fields

    @property
    def record_key(self) -> Sequence[str]:
        """The fields by which it takes one record for a newer version of another."""
        return ()

    @property
    def named_fields(self) -> Sequence[str]:
        """The fields of its sources that its settings name, outside expressions."""
        return list(_fields_named_in(self))

    @property
    def writes_header(self) -> bool:
        """Whether all that it does with its source is to write it as a table, below the fields' names."""
        return False

    def fields_behind(self, fields: Sequence[str]) -> Sequence[str]:
        """The fields of its source that alone decide these fields of its own records. None, if that is not known."""
        return fields if self.keeps_fields else ()

    @property
    def sets_parameter(self) -> str:
        return next((getattr(self, field.attribute) for field in self.form() if field.kind is Kind.PARAMETER), "")

    @property
    def withholds(self) -> tuple[str, ...]:
        """Those of `offers` that it lacks, as it is set up."""
        return ()

    @property
    def keeps_memory(self) -> bool:
        return False

    @property
    def sets_aside(self) -> bool:
        return vars(self).get("on_error") == "set_aside"  # `getattr` is slow on a model that lacks it

    @property
    def record_names(self) -> frozenset[str]:
        """The names that its per-record fields may use, beyond those of any field."""
        return frozenset({"row"} if getattr(self, self.row_from or "source", None) else ())

    def names_in(self, field: FormField) -> frozenset[str]:
        """The names that one field may use. Unless the field is per-record, `row` there is not the source's."""
        return self.record_names if field.per_record else frozenset()

    def output_schema(self, earlier: Schemas) -> Schema:
        """The fields of the records that it gives, as far as they follow from its definition."""
        return earlier[vars(self)["source"]] if self.keeps_fields else UNKNOWN

    def rejected_schema(self, earlier: Schemas) -> Schema:
        """The fields of the records that it sets aside."""
        source = earlier[vars(self).get("source") or ""]
        return source.plus({free_name("cause", source.fields): FieldType("text")}) if source.is_complete else source

    def schemas(self, earlier: Schemas) -> dict[str, Schema]:
        """By the name that `from` would use."""
        sides = {f"{self.id}.{side}": earlier[source] for side in self.sides for source in self.feeders(side)}
        return {self.id: self.output_schema(earlier), f"{self.id}.rejected": self.rejected_schema(earlier), **sides}

    def problems(self) -> Iterator[Problem]:
        """Faults that a field's type doesn't catch, each at a path within the step. They block activation and Try.

        A version from before a check was added still runs, so `run` must fail if the fault would spoil its data.
        """
        return iter(())

    def problems_after(self, earlier: Mapping[str, "Step"]) -> Iterator[Problem]:
        """As `problems`, given the steps before it by id."""
        return iter(())

    def problems_inside(self, inner: list["Step"]) -> Iterator[tuple["Step", Problem]]:
        """As `problems`, given all the steps inside it, and each with the step that it lies in."""
        return iter(())

    @classmethod
    def form(cls) -> tuple[FormField, ...]:
        return form_of(cls)

    @classmethod
    def emphasis(cls, data: Mapping[str, Any]) -> Mapping[str, bool]:
        """For the form of a draft's step: by attribute, True to unfold an advanced field, and False to hide one."""
        return {}

    def inner_lists(self) -> Iterator[Sequence["Step"]]:
        return (getattr(self, field.attribute) for field in self.form() if field.kind is Kind.STEPS)

    def inner_steps(self) -> Iterator["Step"]:
        return (step for steps in self.inner_lists() for step in steps)


def step_name(stored: Mapping[str, Any]) -> str:
    """As `Step.label`, for a step of a draft or a version, or its report in a run."""
    return str(stored.get("name") or stored["id"])


def _fields_named_in(group: FieldGroup) -> Iterator[str]:
    for field in form_of(type(group)):
        value = getattr(group, field.attribute)
        items = [*value, *value.values()] if isinstance(value, dict) else value if isinstance(value, list) else [value]
        for item in items:
            if isinstance(item, FieldGroup) and field.kind is not Kind.STEPS:
                yield from _fields_named_in(item)
            elif isinstance(item, str) and field.kind in (Kind.FIELD, Kind.FIELDS, Kind.FIELD_PAIRS):
                yield item


def row_fields(templates: Iterable[Template]) -> Sequence[str]:
    """The fields of `row` that they use. None, if they depend on anything else but parameters."""
    uses = [path for template in templates for path in template.uses if path[0] != "params"]
    return list(dict.fromkeys(path[1] for path in uses)) if all(path[0] == "row" and path[1:] for path in uses) else ()


class RememberingStep(Step):
    """A step that may keep memory. That stays under the id it began with, so that a rename sends nothing again."""

    remembered_as: Annotated[str, AfterValidator(_id)] | None = Field(
        None, description="The id that the step had before it was renamed."
    )

    @property
    def memory_name(self) -> str:
        return self.remembered_as or self.id
