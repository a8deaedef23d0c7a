"""How the functions of formulas are declared. A parameter's annotation says how its values are read."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime
from functools import partial
from typing import Annotated, Any, TypeVar

from console.flows.expressions.business_days import BusinessCalendar
from console.flows.expressions.formulas import values
from console.flows.expressions.limits import bounded
from console.flows.records.batches import Column
from console.flows.records.numbers import Number

F = TypeVar("F", bound=Callable[..., Any])

Settled = Annotated[Number, "settled"]  # for a function in which a quotient's last digit could decide something
Reading = Annotated[Any, "reading"]  # whatever it reads as: a number, a date, a blank or text
Started = Annotated[datetime, "started"]  # the time at which the run started

_READERS: dict[Any, Callable[[Column], Column] | None] = {
    Any: None,
    Reading: values.readings,
    Number: values.numbers,
    Settled: lambda column: values.settled(values.numbers(column)),
    int: values.wholes,
    str: values.texts,
    bool: values.truths,
    date: values.moments,
}


@dataclass(frozen=True, slots=True)
class Function:
    name: str
    call: Callable[..., Any]
    parameters: tuple[inspect.Parameter, ...]
    example: str
    implied: Any  # BusinessCalendar or Started, if `call` is first given that, which nobody types
    is_lazy: bool  # `call` is given its arguments' code, and gives code
    grows: bool
    bulk: Callable[..., Column | None] | None  # a quicker way with whole columns, which gives None if it can't
    check: Callable[[str], object] | None  # raises StepError for a format, its second argument, that can't work

    @property
    def usage(self) -> str:
        """As in LEFT(text, [count])."""
        forms = (
            ("{}…" if _repeats(each) else "{}" if each.default is each.empty else "[{}]").format(each.name.rstrip("_"))
            for each in self.parameters
        )
        return f"{self.name}({', '.join(forms)})"

    @property
    def meaning(self) -> str:
        return " ".join((inspect.getdoc(self.call) or "").split())

    def takes(self, count: int) -> bool:
        least = sum(each.default is each.empty for each in self.parameters)
        return least <= count and (count <= len(self.parameters) or any(map(_repeats, self.parameters)))

    def reader(self, position: int) -> Callable[[Column], Column] | None:
        return _READERS[self._annotation(position)]

    def takes_number(self, position: int) -> bool:
        return self._annotation(position) in (Reading, Number, Settled, int)

    def _annotation(self, position: int) -> Any:
        return self.parameters[min(position, len(self.parameters) - 1)].annotation

    def apply(self, *columns: Column) -> Column:
        if self.bulk and (results := self.bulk(*columns)) is not None:
            return results
        if self.grows:
            return bounded(map(partial(values.tried, self.call), zip(*columns, strict=True)))
        return values.each(self.call, *columns)


FUNCTIONS: dict[str, Function] = {}


def function(
    example: str,
    *,
    lazy: bool = False,
    grows: bool = False,
    bulk: Callable[..., Column | None] | None = None,
    check: Callable[[str], object] | None = None,
) -> Callable[[F], F]:
    """Declares the function that `example` begins with."""

    def declare(call: F) -> F:
        name, given = example.partition("(")[0], inspect.signature(call).parameters.values()
        parameters = tuple(each for each in given if each.annotation not in (BusinessCalendar, Started))
        implied = next((each.annotation for each in given if each not in parameters), None)
        FUNCTIONS[name] = Function(name, call, parameters, example, implied, lazy, grows, bulk, check)
        return call

    return declare


def items(arguments: Iterable[Any]) -> Iterator[Any]:
    """The arguments, with each list's items in its place, as a range gives its cells."""
    for argument in arguments:
        yield from argument if type(argument) is list else [argument]


def _repeats(parameter: inspect.Parameter) -> bool:
    return parameter.kind is parameter.VAR_POSITIONAL
