"""Functions that choose or test. The lazy ones work out only the values that a record needs."""

from collections.abc import Callable, Sequence

from console.flows.expressions.access import Frame
from console.flows.expressions.closures import Code, chosen, combined, constant, once_per_batch
from console.flows.expressions.formulas import operators, values
from console.flows.expressions.formulas.library import function
from console.flows.expressions.formulas.values import ErrorValue
from console.flows.records.batches import Column
from console.flows.records.values import is_empty

_FALSE = constant(False)


def _test(code: Code) -> Code:
    return combined(values.truths, code)


def _are_errors(column: Column) -> Column:
    return [type(value) is ErrorValue for value in column]


@function('IF([Country] = "DE", "EU", "Other")', lazy=True)
def if_(test: Code, then: Code, otherwise: Code = _FALSE) -> Code:
    """One value if the test holds, and another if it doesn't."""
    return chosen(_test(test), then, otherwise, list)


@function('IFS([Qty] > 9, "many", [Qty] > 1, "some", TRUE, "one")', lazy=True)
def ifs(test: Code, *value_and_more_pairs: Code) -> Code:
    """The value after the first test that holds."""
    cases = [test, *value_and_more_pairs]
    tests = [chosen(_test(each), constant(at), _FALSE, list) for at, each in enumerate(cases[::2], 1)]
    first = _in_turn(tests, lambda left, right: chosen(left, None, right, list))
    return _numbered(first, cases[1::2], "None of the tests of IFS holds. End it with TRUE and a value for the rest.")


@function('SWITCH([Country], "DE", "Germany", "FR", "France", "Other")', lazy=True)
def switch(value: Code, case: Code, *results: Code) -> Code:
    """The result after the case that the value equals. A last result with no case is for all others."""
    rest = [case, *results]

    def first_equal(subjects: Column, *cases: Column) -> Column:
        found = [operators.compare("=", subjects, column, quoted=True) for column in cases]
        return values.each(lambda *answers: (*answers, True).index(True) + 1, *found)

    first = combined(first_equal, value, *rest[: len(rest) - 1 : 2])
    outcomes = rest[1::2] + rest[-1:] * (len(rest) % 2)
    return _numbered(first, outcomes, "The value is none of the cases of SWITCH. End it with a result for all others.")


@function('CHOOSE(2, "low", "middle", "high")', lazy=True)
def choose(number: Code, *choices: Code) -> Code:
    """The choice with that number."""
    return _numbered(combined(values.wholes, number), choices, "CHOOSE has no choice with that number.")


@function("IFERROR([Qty] / 0, 0)", lazy=True)
def iferror(value: Code, instead: Code) -> Code:
    """The value, or another if it is an error. It never hides a number or date that could be read in two ways."""
    return chosen(value, instead, None, _are_errors)


@function("AND([Qty] > 1, [Qty] < 10)", lazy=True)
def and_(*tests: Code) -> Code:
    """Whether all the tests hold."""
    return _in_turn(list(map(_test, tests)), lambda left, right: chosen(left, right, None, list))


@function('OR([Country] = "AT", [Country] = "CH")', lazy=True)
def or_(*tests: Code) -> Code:
    """Whether any of the tests holds."""
    return _in_turn(list(map(_test, tests)), lambda left, right: chosen(left, None, right, list))


@function("NOT([Qty] > 1)")
def not_(test: bool) -> bool:
    """The opposite of the test."""
    return not test


@function("ISBLANK([Name])", lazy=True)
def isblank(value: Code) -> Code:
    """Whether it is empty, or only spaces."""
    return combined(lambda column: list(map(is_empty, column)), value)


@function("ISNUMBER([Qty])", lazy=True)
def isnumber(value: Code) -> Code:
    """Whether it is a number or a date, or text that reads as one."""
    return combined(lambda column: list(map(values.is_number, column)), value)


@function("ISTEXT([Name])", lazy=True)
def istext(value: Code) -> Code:
    """Whether it is text that is neither blank nor a number nor a date."""
    return combined(lambda column: [type(v) is str and not (is_empty(v) or values.is_number(v)) for v in column], value)


@function("ISERROR([Name] * 2)", lazy=True)
def iserror(value: Code) -> Code:
    """Whether it is an error that IFERROR would replace."""
    return combined(_are_errors, value)


@function("TRUE()", lazy=True)
def true() -> Code:
    """The same as TRUE."""
    return constant(True)


@function("FALSE()", lazy=True)
def false() -> Code:
    """The same as FALSE."""
    return _FALSE


def _in_turn(parts: Sequence[Code], join: Callable[[Code, Code], Code]) -> Code:
    """Joined by halves, so that a long list is not deeply nested."""
    middle = len(parts) // 2
    return join(_in_turn(parts[:middle], join), _in_turn(parts[middle:], join)) if middle else parts[0]


def _numbered(number: Code, choices: Sequence[Code], fault: str) -> Code:
    """Each choice sees only the records that have its number, which counts from 1."""
    per_record = any(code.per_record for code in (number, *choices))
    numbered, *branches = (once_per_batch(code) if per_record else code.evaluate for code in (number, *choices))

    def evaluate(frame: Frame) -> Column:
        results = list(numbered(frame))
        takers: dict[int, list[int]] = {}
        for at, wanted in enumerate(results):
            if type(wanted) is not ErrorValue:
                takers.setdefault(wanted if 0 < wanted <= len(branches) else 0, []).append(at)
        for wanted, indexes in takers.items():
            given = branches[wanted - 1](frame.take(indexes)) if wanted else [ErrorValue(fault)] * len(indexes)
            for at, value in zip(indexes, given, strict=True):
                results[at] = value
        return results

    return Code(evaluate, per_record)
