"""From a formula's syntax tree to the closures that expressions compile to."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from difflib import get_close_matches
from functools import partial, reduce

from jinja2 import nodes

from console.common.wording import quoted
from console.flows.errors import StepError
from console.flows.expressions import business_days, decimal_marks
from console.flows.expressions.access import Frame
from console.flows.expressions.business_days import BusinessCalendar
from console.flows.expressions.closures import (
    Code,
    by_decimal_mark,
    combined,
    constant,
    in_no_named_zone,
    mixes_own_and_record_times,
)
from console.flows.expressions.compiler import Compiler
from console.flows.expressions.formulas import operators, values
from console.flows.expressions.formulas.functions import dates, logic, numbers, text
from console.flows.expressions.formulas.library import FUNCTIONS, Function, Started
from console.flows.expressions.formulas.parser import Chain, FunctionCall, Literal, Node, Reference, parse
from console.flows.expressions.formulas.text_formats import DateFormat, text_format
from console.flows.expressions.formulas.tokens import Mistake, Span
from console.flows.expressions.limits import MAX_DEPTH
from console.flows.expressions.notes import Notes, Path
from console.flows.expressions.syntax import TOO_DEEP, BadExpression, Formula
from console.flows.records.batches import Column
from console.flows.records.values import NUMBERS, types_in

FUNCTION_MODULES = {"Conditions": logic, "Text": text, "Numbers": numbers, "Dates": dates}

_LOOKUPS = ("VLOOKUP", "HLOOKUP", "XLOOKUP", "LOOKUP", "INDEX", "MATCH")
_TOTALS = ("SUMIF", "SUMIFS", "COUNTIF", "COUNTIFS", "AVERAGEIF", "SUMPRODUCT")
_ELSEWHERE = {
    **dict.fromkeys(_LOOKUPS, "Use the conversion “Look up in a table”, or a Look up step."),
    **dict.fromkeys(_TOTALS, "Add a Summarize step."),
}


class FormulaCompiler:
    def __init__(self, notes: Notes) -> None:
        self._notes = notes
        self._depth = 0
        self._zones_named = 0
        self._sizing = False  # within a comparison of size
        self.references: list[Reference] = []

    def value(self, formula: Formula) -> Code:
        return combined(values.results, self._compile(parse(formula.text)))

    def condition(self, formula: Formula) -> Code:
        return combined(lambda column: values.results(values.truths(column)), self._compile(parse(formula.text)))

    def joined(self, formula: Formula) -> list[str | Code]:
        """Of a formula such as "orders/" & [Id], its own texts and the values between them. Of any other, nothing."""
        tree = parse(formula.text)
        return [
            part.value
            if isinstance(part, Literal) and type(part.value) is str
            else combined(_as_joined, self._compile(part))
            for part in (tree.operands if isinstance(tree, Chain) and tree.signs[0] == "&" else ())
        ]

    def _compile(self, node: Node) -> Code:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise Mistake(TOO_DEEP, node.span)
        match node:
            case Literal():
                code = constant(node.value)
            case Reference():
                code = self._reference(node)
            case Chain():
                code = self._chain(node)
            case FunctionCall():
                code = self._call(node)
        self._depth -= 1
        return code

    def _traced(self, node: Node) -> tuple[Code, list[Path]]:
        """The code, and the names that it is made from."""
        before = len(self.references)
        code = self._compile(node)
        return code, [(*each.path, each.column) if each.column else each.path for each in self.references[before:]]

    def _reference(self, reference: Reference) -> Code:
        """It is compiled as the expression that means the same, so that the checks see it as they see any other."""
        self.references.append(reference)
        start: nodes.Expr = nodes.Name(reference.path[0], "load")
        node = reduce(lambda owner, part: nodes.Getattr(owner, part, "load"), reference.path[1:], start)
        if reference.column:
            node = nodes.Filter(node, "map", [nodes.Const(reference.column)], [], None, None)
        try:
            return Compiler(self._notes).value(node)
        except BadExpression as error:
            raise Mistake(str(error), reference.span) from None

    def _chain(self, chain: Chain) -> Code:
        sign, outer = chain.signs[0], self._sizing
        self._sizing |= sign in ("<", "<=", ">", ">=")
        parts, paths = zip(*map(self._traced, chain.operands), strict=True)
        self._sizing = outer
        if sign == "&":
            return combined(operators.join, *(combined(values.texts, part) for part in parts))
        check_zone = any(mixes_own_and_record_times(paths[0], others) for others in paths[1:])
        if sign in operators.COMPARISONS:
            is_quoted = any(isinstance(each, Literal) and type(each.value) is str for each in chain.operands)
            compare = partial(operators.compare, sign, quoted=is_quoted, check_zone=check_zone)
            if sign in ("=", "<>"):
                return combined(compare, *parts) if is_quoted else _equality(compare, parts, paths)
            return combined(compare, *map(_as_number, parts, paths, paths[::-1] if is_quoted else [(), ()]))

        def fold(result: Column, *columns: Column) -> Column:
            for each, column in zip(chain.signs, columns, strict=True):
                result = operators.calculate(each, result, column, check_zone=check_zone)
            return result

        return combined(fold, *(combined(values.readings, part) for part in map(_as_number, parts, paths)))

    def _call(self, call: FunctionCall) -> Code:
        function = _function(call)
        uses, zones = len(self._notes.uses), self._zones_named
        self._zones_named += function.call is dates.inzone
        traced = list(map(self._traced, call.arguments))
        parts = [_as_number(*each) if _reads_number(function, call, at) else each[0] for at, each in enumerate(traced)]
        match call.arguments:
            case [_, Literal(value=","), *_] if function.call is text.numbervalue:
                self._notes.decimal_commas += traced[0][1]
        if function.is_lazy:
            code: Code = function.call(*parts)
            return code
        readers = map(function.reader, range(len(parts)))
        parts = [combined(read, part) if read else part for read, part in zip(readers, parts, strict=True)]
        if function.call is text.text_ and zones == self._zones_named:
            return in_no_named_zone(
                self._notes, self._notes.uses[uses:], function.apply, parts, self._sizing, _strftime
            )
        if function.implied is BusinessCalendar:
            parts.insert(0, Code(business_days.in_frame))
        elif function.implied is Started:
            parts.insert(0, self._reference(Reference(call.span, ("run", "started_at"))))
        return combined(function.apply, *parts)


def _as_number(code: Code, paths: Sequence[Path], beside: Sequence[Path] = ()) -> Code:
    return by_decimal_mark(code, paths, values.SAY_MARK, beside) if paths or beside else code


def _reads_number(function: Function, call: FunctionCall, position: int) -> bool:
    """Whether text in that argument may be read as a number, with no decimal mark named."""
    if function.call is logic.switch:
        return not position and any(
            isinstance(each, Literal) and type(each.value) in NUMBERS for each in call.arguments[1:-1:2]
        )
    if function.call is text.numbervalue:
        return len(call.arguments) == 1
    return not position if function.call is text.text_ else function.takes_number(position)


def _equality(compare: Callable[..., Column], parts: Sequence[Code], paths: Sequence[Sequence[Path]]) -> Code:
    sides = combined(lambda *columns: columns, *parts)

    def evaluate(frame: Frame) -> Column:
        left, right = sides.evaluate(frame)
        return compare(
            decimal_marks.respelt(frame, left, paths[0], values.SAY_MARK, equal_to=right),
            decimal_marks.respelt(frame, right, paths[1], values.SAY_MARK, equal_to=left),
        )

    return Code(evaluate, sides.per_record)


def _as_joined(column: Column) -> Column:
    """Spelt as & spells it. A number stays one, for a place such as JSON that tells it from text."""
    texts = values.texts(column := values.results(column))
    return list(map(Decimal, texts)) if types_in(column) <= NUMBERS else texts


def _strftime(format: object) -> str | None:
    found = text_format(format) if type(format) is str else None
    return found.strftime if isinstance(found, DateFormat) else None


def _function(call: FunctionCall) -> Function:
    """The function that is called, if it is given what it takes."""
    if not (function := FUNCTIONS.get(call.name)):
        close = get_close_matches(call.name[:80], FUNCTIONS, 1, 0.7)
        hint = _ELSEWHERE.get(call.name) or (
            f"Did you mean {close[0]}?" if close else "Functions have their English names."
        )
        raise Mistake(f"There is no function called {quoted(call.name)}. {hint}", call.span)
    count = len(call.arguments)
    if not function.takes(count) or (function.call is logic.ifs and count % 2):
        note = " Holidays come from the schedule's calendar." if function.implied is BusinessCalendar else ""
        raise Mistake(f"Write it as {function.usage}, for example {function.example}.{note}", call.span)
    if function.check and isinstance(format := call.arguments[min(count, 2) - 1], Literal) and count > 1:
        _check(function.check, values.text(format.value), format.span)
    return function


def _check(check: Callable[[str], object], format: str, span: Span) -> None:
    try:
        check(format)
    except StepError as error:
        raise Mistake(error.detail or error.message, span) from None
