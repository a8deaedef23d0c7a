"""From Jinja's syntax trees to closures."""

from collections.abc import Callable
from functools import partial
from typing import Any

from jinja2 import nodes

from console.common.wording import no_such
from console.flows.errors import RecordError, StepError
from console.flows.expressions import access, business_days, decimal_marks, operators
from console.flows.expressions.access import ORIGIN_PARTS, Frame
from console.flows.expressions.closures import (
    Code,
    by_decimal_mark,
    chosen,
    combined,
    constant,
    in_frame,
    in_no_named_zone,
    listed,
    mixes_own_and_record_times,
    named,
    storable,
)
from console.flows.expressions.filters import encodings, lists, numbers, patterns, payments, tables, text, times
from console.flows.expressions.library import FILTERS, FUNCTIONS, TESTS, Function, Library
from console.flows.expressions.limits import MAX_DEPTH
from console.flows.expressions.notes import Notes, Path
from console.flows.expressions.syntax import TOO_DEEP, BadExpression
from console.flows.records.batches import Column
from console.flows.records.numbers import SAY_MARK
from console.flows.records.results import SIDES, Result
from console.flows.records.values import as_text

FILTER_MODULES = {
    "Text": text,
    "Numbers": numbers,
    "Times": times,
    "Lists": lists,
    "Patterns": patterns,
    "Payments": payments,
    "Tables": tables,
    "Files and checksums": encodings,
}

# These are asked about fields that may well be missing.
_ALLOW_MISSING = (text.default, text.defined)
# These read text as a number. With each goes what it says of one that could be read in two ways, if it refuses that.
_READ_NUMBERS = {
    **dict.fromkeys([numbers.number, numbers.whole, numbers.digits, times.from_serial], SAY_MARK),
    numbers.is_number: "",
}


def _each(work: Callable[..., Any], *parts: Code) -> Code:
    return combined(lambda *columns: list(map(work, *columns)), *parts)


def _present(values: Column) -> Column:
    return list(map(operators.present, values))


class Compiler:
    def __init__(self, notes: Notes) -> None:
        self._notes = notes
        self._depth = 0
        self._zones_named = 0
        self._sizing = False  # within a comparison of size
        self._taken: dict[int, str] = {}  # by its place among the uses, the field that is taken from a list of records

    def _traced(self, node: nodes.Node) -> tuple[Code, list[Path]]:
        """The code, and the names that it is made from."""
        before = len(self._notes.uses)
        return self.value(node), self._paths_since(before)

    def _paths_since(self, count: int, field: str = "") -> list[Path]:
        """A step's records are followed by the field that is taken from them, where that is known."""
        return [
            (*path, taken) if path[-1] == "records" and (taken := self._taken.get(at, field)) else path
            for at, path in enumerate(self._notes.uses[count:], count)
        ]

    def condition(self, node: nodes.Node) -> Code:
        return self.value(node, as_condition=True)

    def value(self, node: nodes.Node, *, optional: bool = False, as_condition: bool = False) -> Code:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise BadExpression(TOO_DEEP)
        if isinstance(node, nodes.And | nodes.Or):
            code = self._logic(node, as_condition)
        else:
            code = self._compile(node, optional)
            if as_condition and not isinstance(node, nodes.Compare | nodes.Not | nodes.Test):
                code = combined(operators.truths, code)
        self._depth -= 1
        return code

    def _logic(self, node: nodes.And | nodes.Or, as_condition: bool) -> Code:
        left, right = (self.value(side, as_condition=as_condition) for side in (node.left, node.right))
        holds = list if as_condition else _present
        return chosen(left, right, None, holds) if isinstance(node, nodes.And) else chosen(left, None, right, holds)

    def _compile(self, node: nodes.Node, optional: bool) -> Code:
        match node:
            case nodes.Const():
                return constant(node.value)
            case nodes.Name(name="null"):
                return constant(None)
            case nodes.Name() | nodes.Getattr() | nodes.Getitem():
                return self._access(node, optional)
            case nodes.List() | nodes.Tuple():
                return listed([storable(self.value(item)) for item in node.items])
            case nodes.Dict():
                return self._object(node)
            case nodes.BinExpr():
                (left, ours), (right, theirs) = self._traced(node.left), self._traced(node.right)
                check_zone = mixes_own_and_record_times(ours, theirs)
                return combined(partial(operators.calculate, node.operator, check_zone=check_zone), left, right)
            case nodes.Neg():
                return combined(operators.negate, self.value(node.node))
            case nodes.Not():
                return combined(lambda answers: [not each for each in answers], self.condition(node.node))
            case nodes.Concat():
                return combined(lambda *columns: operators.concatenate(list(columns)), *map(self.value, node.nodes))
            case nodes.Compare():
                return self._comparison(node)
            case nodes.CondExpr():
                otherwise = self.value(node.expr2) if node.expr2 else constant(None)
                return chosen(self.condition(node.test), self.value(node.expr1), otherwise, list)
            case nodes.Filter() | nodes.Test():
                return self._call(FILTERS if isinstance(node, nodes.Filter) else TESTS, node.name, node, node.node)
            case nodes.Call(node=nodes.Name(name=name)):
                if name in FILTERS and name not in FUNCTIONS:
                    raise BadExpression(f"“{name}” is a filter. Write it after the value, as in value | {name}.")
                return self._call(FUNCTIONS, name, node)
            case nodes.Call():
                raise BadExpression("Values have no methods. Use a filter, as in row.name | upper.")
        raise BadExpression("This kind of expression is not available.")

    def _object(self, node: nodes.Dict) -> Code:
        fields = [as_text(pair.key.value) for pair in node.items if isinstance(pair.key, nodes.Const)]
        if len(fields) < len(node.items):
            raise BadExpression('Put the names of an object\'s fields in quotation marks: {"id": 1}.')
        return named(fields, [storable(self.value(pair.value)) for pair in node.items])

    def _comparison(self, node: nodes.Compare) -> Code:
        if len(node.ops) > MAX_DEPTH:
            raise BadExpression(TOO_DEEP)
        outer, self._sizing = self._sizing, any(each.op in operators.SIZING for each in node.ops)
        (left, ours), code = self._traced(node.expr), None
        may_be_texts = sum(map(_may_be_text, [node.expr, *(each.expr for each in node.ops)])) > 1
        for operand in node.ops:
            right, theirs = self._traced(operand.expr)
            check_zone = mixes_own_and_record_times(ours, theirs)
            sides = left, right
            if operand.op in operators.SIZING and may_be_texts:
                sides = by_decimal_mark(left, ours, SAY_MARK, theirs), by_decimal_mark(right, theirs, SAY_MARK, ours)
            link = combined(partial(operators.compare, operand.op, check_zone=check_zone), *sides)
            code, left, ours = chosen(code, link, None, list) if code else link, right, theirs
        self._sizing = outer
        assert code
        return code

    def _call(self, library: Library, name: str, node: Any, subject: nodes.Node | None = None) -> Code:
        if name not in library:
            raise BadExpression(no_such(library.noun, name, sorted({each.name for each in library.values()})))
        function = library[name]
        given = [subject, *node.args] if subject else node.args
        try:
            if node.dyn_args or node.dyn_kwargs:
                raise TypeError
            bound = function.signature.bind(*given, **{each.key: each.value for each in node.kwargs})
        except TypeError:
            raise BadExpression(f"“{name}” is not given what it takes. An example: {function.example}") from None
        self._check(function, bound.arguments)
        uses, zones = len(self._notes.uses), self._zones_named
        self._zones_named += "zone" in bound.arguments
        bound.apply_defaults()
        parts = [self._argument(function, position, each) for position, each in enumerate(bound.args)]
        named_field = bound.arguments.get("attribute")
        attribute = named_field.value if isinstance(named_field, nodes.Const) and type(named_field.value) is str else ""
        paths = self._paths_since(uses, attribute)
        if attribute and paths and isinstance(subject, nodes.Getattr) and subject.attr == "records":
            self._notes.attributes.append((*self._notes.uses[uses], attribute))
        if attribute and function.call in (lists.field, lists.least, lists.greatest):
            self._taken.setdefault(uses, attribute)
        if function.call in _READ_NUMBERS:
            match bound.arguments.get("decimal"):
                case None:
                    hint, is_whole = _READ_NUMBERS[function.call], function.call is numbers.whole
                    parts[0] = by_decimal_mark(parts[0], paths, hint, is_coarse=is_whole)
                case nodes.Const(value=",") if function.call is numbers.number:
                    self._notes.decimal_commas += paths
        if function.call is text.text:
            self._notes.texts += paths
        if function.call is payments.payable:  # money is never paid on the evidence of other records
            check = partial(decimal_marks.respelt, paths=paths, hint=SAY_MARK, only_checks=True, is_coarse=True)
            parts[0] = in_frame(check, parts[0])
        if function.call is tables.lookup:
            self._notes.tables.append(use := tables.use_in(bound.arguments))
            parts[0] = in_frame(partial(tables.as_keys, code=use.code, paths=paths), parts[0])
            parts[1] = Code(partial(tables.opened, code=use.code))
        if function.call is lists.length and subject and _constant_step(subject):
            self._notes.measured += self._notes.uses[uses : uses + 1]
        if function.call is times.formatted and zones == self._zones_named:
            return in_no_named_zone(self._notes, paths, lambda *columns: function.apply(columns), parts, self._sizing)
        if function.implied is business_days.BusinessCalendar:
            parts.append(Code(business_days.in_frame))
        elif function.implied:
            parts.append(Code(partial(decimal_marks.respellers, paths=paths, hint=SAY_MARK), parts[0].per_record))
        return combined(lambda *columns: function.apply(columns), *parts)

    def _check(self, function: Function, arguments: dict[str, Any]) -> None:
        """Arguments that are fixed are tried now. With any that is not, a fault shows when the step runs."""
        fixed = {}
        takes = dict(zip(function.signature.parameters, function.takes, strict=False))
        for name, node in list(arguments.items())[1:]:
            if isinstance(node, nodes.Const) and type(node.value) in (takes[name].types or ()):
                fixed[name] = node.value
            elif name != "zone":
                return
        try:
            if function.check:
                function.check(**fixed)
        except StepError as error:
            self._notes.faults.append(error.detail or error.message)

    def _argument(self, function: Function, position: int, argument: Any) -> Code:
        if not isinstance(argument, nodes.Node):
            return constant(argument)
        takes = function.takes[position]
        if isinstance(argument, nodes.Const) and takes.types is not None and type(argument.value) not in takes.types:
            try:
                takes.convert(argument.value)
            except RecordError as error:
                raise BadExpression(error.detail or error.message) from None
        return self.value(argument, optional=not position and function.call in _ALLOW_MISSING)

    def _access(self, node: nodes.Node, optional: bool) -> Code:
        path: list[Any] = []
        while (step := _constant_step(node)) is not None:
            node, key = step
            path.insert(0, key)
        if len(path) > MAX_DEPTH:
            raise BadExpression(TOO_DEEP)
        part_of = partial(access.part_of, optional=optional)
        if isinstance(node, nodes.Name):
            self._notes.uses.append((node.name, *map(as_text, path)))
            if optional:
                self._notes.optional.add(self._notes.uses[-1])
            code, path = _start(node.name, path, optional)
        elif isinstance(node, nodes.Getitem) and isinstance(node.arg, nodes.Slice):
            if node.arg.step:
                raise BadExpression("[from:to] takes two numbers at most.")
            ends = [self.value(end) if end else constant(None) for end in (node.arg.start, node.arg.stop)]
            code = _each(access.slice_of, self.value(node.node, optional=optional), *ends)
        elif isinstance(node, nodes.Getitem):
            code = _each(part_of, self.value(node.node, optional=optional), self.value(node.arg))
        else:
            code = self.value(node)
        for key in path:
            code = _each(part_of, code, constant(key))
        return code


def _may_be_text(node: nodes.Node) -> bool:
    if isinstance(node, nodes.Const):
        return type(node.value) is str
    return not (isinstance(node, nodes.Filter) and node.name in ("number", "int", "date"))


def _constant_step(node: nodes.Node) -> tuple[nodes.Node, Any] | None:
    if isinstance(node, nodes.Getattr):
        return node.node, node.attr
    if isinstance(node, nodes.Getitem) and isinstance(node.arg, nodes.Const):
        return node.node, node.arg.value
    return None


def _start(name: str, path: list[Any], optional: bool) -> tuple[Code, list[Any]]:
    """The code for a name and as much of the path as belongs to it, and the rest of the path."""
    if name == "row" and path:
        return Code(partial(access.row_field, field=as_text(path[0]), optional=optional), True), path[1:]
    if name == "row":
        return Code(lambda frame: frame.rows.records(), True), path
    if name == "origin" and path and path[0] in ORIGIN_PARTS:
        return Code(partial(access.origin_part, part=path[0]), True), path[1:]
    length = 2 if name != "params" and path and path[0] in SIDES else 1
    keys = path[:length]

    def evaluate(frame: Frame) -> Column:
        value = frame.names[name]
        for key in keys:
            if type(value) is Result:
                value = value.side(key) if key in SIDES else value.part(key)
            else:
                value = getattr(value, key) if name == "run" else access.part_of(value, key, optional=optional)
        return [value] * frame.size

    return Code(evaluate), path[length:]
