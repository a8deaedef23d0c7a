"""How filters, tests and functions are declared. A parameter's annotation says what it takes."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import DecimalException
from types import NoneType
from typing import Any, Literal, NamedTuple, TypeVar, get_args, get_origin
from zoneinfo import ZoneInfo

from console.common.times import zone_named
from console.flows.errors import RecordError
from console.flows.expressions.business_days import BusinessCalendar
from console.flows.expressions.decimal_marks import Respell
from console.flows.expressions.durations import Duration
from console.flows.expressions.limits import OUT_OF_RANGE, bounded
from console.flows.records.batches import Column
from console.flows.records.numbers import TOO_LONG, Number
from console.flows.records.values import NUMBERS, TIMES, as_text, kind_of, shown, types_in

F = TypeVar("F", bound=Callable[..., Any])

_IMPLIED = BusinessCalendar, Respell


class ArgumentType(NamedTuple):
    """Values of these types pass as they are. Others go through `convert`, which may refuse them."""

    types: frozenset[type] | None
    convert: Callable[[Any], Any]


@dataclass(frozen=True, slots=True)
class Function:
    name: str
    call: Callable[..., Any]
    signature: inspect.Signature
    takes: tuple[ArgumentType, ...]
    example: str
    sees_empty: bool  # otherwise an empty first value gives an empty result
    grows: bool
    bulk: Callable[..., Column | None] | None  # a quicker way with a whole column, which gives None if it can't
    check: Callable[..., None] | None  # raises StepError for fixed arguments, given by name, that it should not get
    implied: Any  # BusinessCalendar or Respell, if its last parameter is that, which nobody types

    def apply(self, columns: Sequence[Column]) -> Column:
        if self.bulk and (results := self.bulk(*columns)) is not None:
            return results
        first, *others = (_converted(takes, column) for takes, column in zip(self.takes, columns, strict=True))
        call = self.call if self.sees_empty or NoneType not in types_in(first) else self._unless_empty
        try:
            return (bounded if self.grows else list)(map(call, first, *others))
        except DecimalException:
            raise RecordError(TOO_LONG) from None
        except OverflowError:
            raise RecordError(OUT_OF_RANGE) from None

    def _unless_empty(self, value: Any, *arguments: Any) -> Any:
        return None if value is None else self.call(value, *arguments)


class Library(dict[str, Function]):
    def __init__(self, noun: str) -> None:
        super().__init__()
        self.noun = noun

    def add(
        self,
        names: str,
        example: str,
        *,
        sees_empty: bool = False,
        grows: bool = False,
        bulk: Callable[..., Column | None] | None = None,
        check: Callable[..., None] | None = None,
    ) -> Callable[[F], F]:
        """`names` are separated by spaces; the first is the one that the docs lead with."""

        def declare(call: F) -> F:
            name = names.split()[0]
            signature = inspect.signature(call)
            takes = tuple(
                _takes(name, each.annotation, may_be_empty=not position)
                for position, each in enumerate(signature.parameters.values())
            )
            typed = [each for each in signature.parameters.values() if each.annotation not in _IMPLIED]
            implied = next((each.annotation for each in signature.parameters.values() if each not in typed), None)
            signature = signature.replace(parameters=typed)
            function = Function(name, call, signature, takes, example, sees_empty, grows, bulk, check, implied)
            self.update(dict.fromkeys(names.split(), function))
            return call

        return declare


FILTERS = Library("filter")
TESTS = Library("test")
FUNCTIONS = Library("function")


def _converted(takes: ArgumentType, column: Column) -> Column:
    if takes.types is None or types_in(column) <= takes.types:
        return column
    if column[0] is column[-1] and len(set(map(id, column))) == 1:
        return [takes.convert(column[0])] * len(column)
    return [value if type(value) in takes.types else takes.convert(value) for value in column]


def _takes(name: str, annotation: Any, *, may_be_empty: bool) -> ArgumentType:
    if annotation in (Any, *_IMPLIED):
        return ArgumentType(None, lambda value: value)
    if NoneType in get_args(annotation):
        annotation, may_be_empty = get_args(annotation)[0], True

    def refuse(wanted: str, hint: str = "") -> Callable[[Any], Any]:
        def convert(value: Any) -> None:
            if may_be_empty and type(value) is str and not value.strip():
                return
            start, end = f"“{name}” needs {wanted}, not", hint if type(value) is str else ""
            detail = "" if type(value) is Duration else f"{start} {kind_of(value)} ({shown(value)}).{end}"
            raise RecordError(f"{start} {kind_of(value)}.{end}", detail=detail)

        return convert

    def whole(value: Any) -> Any:
        if type(value) in NUMBERS and -(10**18) < value < 10**18 and value == int(value):
            return int(value)
        return refuse("a whole number", " Convert it with | number.")(value)

    def chosen(value: Any) -> Any:
        if value not in get_args(annotation):
            raise RecordError(f"“{name}” takes one of: {', '.join(f'“{each}”' for each in get_args(annotation))}.")
        return value

    table: dict[Any, tuple[Any, Callable[[Any], Any]]] = {
        str: ({str}, as_text),
        int: ({int}, whole),
        bool: ({bool}, refuse("true or false")),
        Number: (NUMBERS, refuse("a number", " Convert it with | number.")),
        date: (TIMES, refuse("a time", " Convert it with | date.")),
        Duration: ({Duration}, refuse("a length of time")),
        list[Any]: ({list}, refuse("a list")),
        ZoneInfo: (set(), read_zone),
    }
    types, convert = (set(), chosen) if get_origin(annotation) is Literal else table[annotation]
    return ArgumentType(frozenset(types) | ({NoneType} if may_be_empty else set()), convert)


def read_zone(name: Any) -> ZoneInfo:
    try:
        return zone_named(as_text(name))
    except ValueError as error:
        raise RecordError("There is no such time zone. Use a name such as Europe/Berlin.", detail=str(error)) from None
