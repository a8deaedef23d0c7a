"""The fields of steps that may hold expressions. Each keeps its text as typed, and is compiled when first needed."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, Protocol, Self

from jinja2 import nodes
from pydantic_core import core_schema

from console.flows.expressions import closures, syntax
from console.flows.expressions.access import Frame
from console.flows.expressions.closures import Code
from console.flows.expressions.compiler import Compiler
from console.flows.expressions.decimal_marks import respelt
from console.flows.expressions.formulas.compiler import FormulaCompiler
from console.flows.expressions.limits import MAX_DEPTH, check_size
from console.flows.expressions.notes import Notes, Path
from console.flows.expressions.operators import concatenate
from console.flows.expressions.syntax import TOO_DEEP, BadExpression, Formula
from console.flows.expressions.watermarks import Clock
from console.flows.records.batches import Batch, Column
from console.flows.records.files import File
from console.flows.records.numbers import SAY_MARK
from console.flows.records.results import SIDES
from console.flows.records.values import as_text
from console.flows.tables.uses import TableUse

Escape = Callable[[str], str]


class TemplateContext(Protocol):
    """A step's context, as far as expressions need it."""

    @property
    def names(self) -> Mapping[str, Any]: ...

    @property
    def row(self) -> Batch | None: ...


class Piece(NamedTuple):
    """A stretch of a template's own text, or a value that an expression gave."""

    value: Any
    inserted: bool


class _Compiled(NamedTuple):
    code: Code
    notes: Notes
    pieces: Sequence[str | Code] = ()


class Template:
    """Text with {{ expressions }} and {{= formulas }}. If it is exactly one of those, `value` keeps its type."""

    json_schema: Mapping[str, Any] = {"type": "string"}
    keeps_files = False  # if not, a file that an expression gives stands for its text

    def __init__(self, source: Any) -> None:
        self.source = self._tidy(source)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Template) and self.source == other.source

    def __hash__(self) -> int:
        return hash(repr(self.source))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.source!r})"

    def __bool__(self) -> bool:
        return bool(self.source != "")

    @property
    def is_fixed(self) -> bool:
        """Whether it uses no name and no table, and so can hold no record's value."""
        return not (self.uses or self.tables)

    @property
    def uses(self) -> Sequence[Path]:
        """The names that it refers to, such as ("params", "since"). Raises BadExpression if it can't be compiled."""
        return self._compiled.notes.uses

    @property
    def fields(self) -> Iterator[tuple[str, str]]:
        """The fields that it requires, each as (owner, name). The owner is `row` or a source."""
        notes = self._compiled.notes
        forgiven = self.optional_fields
        found = map(field_in, [*notes.uses, *notes.attributes])
        return (each for each in found if each and each not in forgiven)

    @property
    def optional_fields(self) -> set[tuple[str, str]]:
        """Those that it can do without, as by a default."""
        return set(filter(None, map(field_in, self._compiled.notes.optional)))

    @property
    def as_lists(self) -> Iterator[tuple[str, str]]:
        """The fields that it takes an item or the length of, each after the name that its path starts from."""
        notes = self._compiled.notes
        for name, *path in [*notes.uses, *((*path, "0") for path in notes.measured)]:
            yield from ((name, field) for field, key in pairwise(path) if key.lstrip("-").isdecimal())

    @property
    def comma_fields(self) -> Iterator[str]:
        """The record's fields that it reads with a decimal comma."""
        return (".".join(path) for name, *path in self._compiled.notes.decimal_commas if name == "row")

    @property
    def faults(self) -> Sequence[str]:
        """Why it can't be saved, though it compiles."""
        return self._compiled.notes.faults

    @property
    def tables(self) -> Sequence[TableUse]:
        return self._compiled.notes.tables

    @property
    def clocks(self) -> Sequence[Clock]:
        return self._compiled.notes.clocks

    def value(self, context: TemplateContext) -> Any:
        return self._compiled.code.evaluate(Frame(context.names, context.row))[0]

    def number(self, context: TemplateContext) -> Any:
        """Its value, for a place that reads text as a number: that is respelt by its field's decimal mark."""
        code = closures.by_decimal_mark(self._compiled.code, self.uses, SAY_MARK)
        return code.evaluate(Frame(context.names, context.row))[0]

    def unambiguous(self, context: TemplateContext) -> Any:
        """Its value, for another system that may read text as a number, and would take any 1.200 for 1.2."""
        frame, notes = Frame(context.names, context.row), self._compiled.notes
        paths = [path for path in notes.uses if path not in notes.texts]
        hint = f"{SAY_MARK} If it is a code, add | text."
        return respelt(frame, self._compiled.code.evaluate(frame), paths, hint, only_checks=True)[0]

    def column(self, context: TemplateContext, batch: Batch) -> Column:
        """Its value for each record of the batch, which is `row`."""
        return self._batched(Frame(context.names, batch, len(batch)))

    def text(self, context: TemplateContext, escape: Escape | None = None) -> str:
        """`escape` is applied to what expressions insert, and never to the template's own text."""
        if escape is None:
            return as_text(self.value(context))
        texts = [escape(as_text(value)) if inserted else value for value, inserted in self.pieces(context)]
        check_size(sum(map(len, texts)))
        return "".join(texts)

    def pieces(self, context: TemplateContext) -> Iterator[Piece]:
        """For a step whose escaping depends on where a value stands, or on its type."""
        frame = Frame(context.names, context.row)
        for piece in self._pieces:
            yield Piece(piece, False) if isinstance(piece, str) else Piece(piece.evaluate(frame)[0], True)

    @property
    def own_text(self) -> str:
        """All that no expression inserts."""
        return "".join(piece for piece in self._pieces if isinstance(piece, str))

    @cached_property
    def _pieces(self) -> Sequence[str | Code]:
        """Where the whole is a formula that joins with &, what it has in quotation marks is the template's own text."""
        match syntax.split(self.source) if isinstance(self.source, str) else None:
            case [Formula() as whole] | [Formula() as whole, "\n"]:
                return FormulaCompiler(Notes()).joined(whole) or self._compiled.pieces
        return self._compiled.pieces

    @cached_property
    def _compiled(self) -> _Compiled:
        return self._compile(Notes())

    @cached_property
    def _batched(self) -> Callable[[Frame], Column]:
        return closures.once_per_batch(self._compiled.code)

    def _compile(self, notes: Notes) -> _Compiled:
        pieces = [
            part
            if isinstance(part, str)
            else closures.storable(_compiler(part, notes).value(part), keeps_files=self.keeps_files)
            for part in syntax.split(self.source)
        ]
        codes = [closures.constant(piece) if isinstance(piece, str) else piece for piece in pieces]
        # A block of YAML ends in a line break that nobody meant.
        if len(codes) == 1 or pieces[1:] == ["\n"]:
            code = codes[0]
        else:
            code = closures.combined(lambda *texts: concatenate(list(texts)), *codes or [closures.constant("")])
        return _Compiled(code, notes, pieces)

    @classmethod
    def _tidy(cls, source: Any) -> Any:
        if not isinstance(source, str | int | float | Decimal):
            raise ValueError("This must be text. In YAML, put quotes around {{ … }}.")
        if "\x00" in (text := as_text(source)):
            raise ValueError("This holds a null character, which can't be stored.")
        return text

    @classmethod
    def _validate(cls, source: Any) -> Self:
        return cls(source.source if isinstance(source, Template) else source)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> core_schema.CoreSchema:
        return core_schema.no_info_plain_validator_function(
            cls._validate, serialization=core_schema.plain_serializer_function_ser_schema(lambda each: each.source)
        )

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: Any) -> dict[str, Any]:
        return dict(cls.json_schema)


class Predicate(Template):
    """One expression that is true or false. The braces around it may be left out."""

    def _compile(self, notes: Notes) -> _Compiled:
        text = self.source.strip()
        if not text:
            raise BadExpression("This is required.")
        parts = syntax.split(text) if syntax.has_braces(text) else [syntax.parse(text)]
        if len(parts) > 1 or isinstance(parts[0], str):
            raise BadExpression("Put the whole condition inside one pair of braces, as in {{ row.amount > 0 }}.")
        return _Compiled(_compiler(parts[0], notes).condition(parts[0]), notes)


class Value(Template):
    """A template, or lists and objects of templates. JSON's 5 and true become {{ 5 }} and {{ true }}, to keep their
    types through YAML, where all is text.
    """

    json_schema: Mapping[str, Any] = {}

    @classmethod
    def _tidy(cls, source: Any, depth: int = 0) -> Any:
        if depth > MAX_DEPTH:
            raise ValueError(TOO_DEEP)
        match source:
            case dict():
                return {Template._tidy(name): cls._tidy(item, depth + 1) for name, item in source.items()}
            case list():
                return [cls._tidy(item, depth + 1) for item in source]
            case None | int() | float() | Decimal():
                return f"{{{{ {as_text(source) or 'none'} }}}}"
        return Template._tidy(source)

    def _compile(self, notes: Notes) -> _Compiled:
        if isinstance(self.source, str):
            return super()._compile(notes)
        is_object = isinstance(self.source, dict)
        items = [type(self)(item)._compile(notes) for item in (self.source.values() if is_object else self.source)]
        codes = [item.code for item in items]
        code = closures.named(list(self.source), codes) if is_object else closures.listed(codes)
        return _Compiled(code, notes, [code])


class Content(Template):
    """A template that may give a file."""

    NEEDS_BRACES = "Put {{ and }} around the expression. Without them, these very words would be the file."
    keeps_files = True

    @property
    def lacks_braces(self) -> bool:
        return bool(re.fullmatch(r"\w+\.(file|first|row|records)\b[^{\n]*|row\.[^{\n]+", self.source.strip()))


class Body(Value):
    """A value that may be a file, or have files in it."""

    keeps_files = True


class FileOf(Content):
    """The id of an earlier step, which stands for {{ STEP.file }}."""

    def file(self, context: TemplateContext) -> File | None:
        """None if that step had no records, and skipped its file."""
        file: File | None = context.names[self.uses[0][0]].offered.get("file")
        return file

    def _compile(self, notes: Notes) -> _Compiled:
        if not self.source:
            raise BadExpression("This is required.")
        path = nodes.Getattr(nodes.Name(self.source.strip().removesuffix(".file"), "load"), "file", "load")
        return _Compiled(Compiler(notes).value(path), notes)


def _compiler(part: nodes.Expr | Formula, notes: Notes) -> Any:
    return FormulaCompiler(notes) if isinstance(part, Formula) else Compiler(notes)


def field_in(path: Path) -> tuple[str, str] | None:
    match path:
        case ("row", name, *_):
            return "row", name
        case (step, side, "first" | "records", name, *_) if side in SIDES and not name.lstrip("-").isdecimal():
            return f"{step}.{side}", name
        case (step, "first" | "row" | "records", name, *_) if not name.lstrip("-").isdecimal():
            return step, name
    return None


def values_of(templates: Mapping[str, Template], context: TemplateContext) -> dict[str, Any]:
    return {name: template.value(context) for name, template in templates.items()}
