"""A condition as rows of field, comparison and value, of which all or any must hold."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from jinja2 import nodes

from console.flows.expressions import syntax
from console.integrations.designer import field_refs
from console.integrations.designer.field_refs import FieldRef


class Comparison(NamedTuple):
    label: str
    pattern: str
    for_times: str = ""  # its label when times are compared

    @property
    def takes_value(self) -> bool:
        return "{right}" in self.pattern

    @property
    def is_test(self) -> bool:
        return " is " in self.pattern


COMPARISONS = {
    "eq": Comparison("is", "{left} == {right}"),
    "ne": Comparison("is not", "{left} != {right}"),
    "gt": Comparison("is more than", "{left} > {right}", "is after"),
    "gteq": Comparison("is at least", "{left} >= {right}", "is on or after"),
    "lt": Comparison("is less than", "{left} < {right}", "is before"),
    "lteq": Comparison("is at most", "{left} <= {right}", "is on or before"),
    "containing": Comparison("contains", "{left} is containing({right})"),
    "not containing": Comparison("does not contain", "{left} is not containing({right})"),
    "starting_with": Comparison("starts with", "{left} is starting_with({right})"),
    "ending_with": Comparison("ends with", "{left} is ending_with({right})"),
    "empty": Comparison("is empty", "{left} is empty"),
    "not empty": Comparison("is not empty", "{left} is not empty"),
    "true": Comparison("is yes", "{left} == true"),
    "false": Comparison("is no", "{left} == false"),
}


class Clause(NamedTuple):
    left: FieldRef = FieldRef()
    comparison: str = "eq"
    right: FieldRef = FieldRef("text")

    def expression(self) -> str:
        comparison, left = COMPARISONS[self.comparison], self.left.expression()
        left = f"({left})" if comparison.is_test and self.left.is_arithmetic else left
        return comparison.pattern.format(left=left, right=self.right.expression())

    def words(self, steps: field_refs.StepNames) -> str:
        comparison = COMPARISONS[self.comparison]
        label = (self.right.source == "time" and comparison.for_times) or comparison.label
        return f"{self.left.label(steps)} {label}" + (f" {self.right.label(steps)}" if comparison.takes_value else "")


class ConditionRows(NamedTuple):
    clauses: tuple[Clause, ...] = (Clause(),)
    joiner: str = "and"

    def template(self) -> str:
        """Empty if nothing has been chosen yet. A row that is not begun is left out."""
        begun = [clause.expression() for clause in self.clauses if clause.left.source or clause.right.typed]
        return f"{{{{ {f' {self.joiner} '.join(begun)} }}}}" if begun else ""

    def words(self, steps: field_refs.StepNames) -> str:
        return f" {self.joiner} ".join(clause.words(steps) for clause in self.clauses)


def rows_of(condition: str) -> ConditionRows | None:
    """None if the condition can't be shown as rows."""
    if not (text := condition.strip()):
        return ConditionRows()
    try:
        node, *others = syntax.split(text) if syntax.has_braces(text) else [syntax.parse(text)]
        joined = nodes.Or if isinstance(node, nodes.Or) else nodes.And
        clauses = [_clause(each) for each in _sides(node, joined)]
    except (syntax.BadExpression, RecursionError):
        return None
    if others or None in clauses:
        return None
    return ConditionRows(tuple(filter(None, clauses)), "or" if joined is nodes.Or else "and")


def _sides(node: Any, joined: Any) -> Iterator[Any]:
    if isinstance(node, joined):
        yield from _sides(node.left, joined)
        yield from _sides(node.right, joined)
    else:
        yield node


def _clause(node: Any) -> Clause | None:
    negation, node = ("not ", node.node) if isinstance(node, nodes.Not) else ("", node)
    match node:
        case nodes.Compare(expr=subject, ops=[nodes.Operand(op="eq", expr=nodes.Const(value=bool(truth)))]):
            name, values = str(truth).lower(), []
        case nodes.Compare(expr=subject, ops=[operand]):
            name, values = operand.op, [operand.expr]
        case nodes.Test(node=subject, name=name, args=values, kwargs=[]):
            pass
        case _:
            return None
    comparison = COMPARISONS.get(key := negation + name)
    if not comparison or len(values) != comparison.takes_value or comparison.is_test != isinstance(node, nodes.Test):
        return None
    left, right = field_refs.from_node(subject), field_refs.from_node(values[0]) if values else FieldRef("text")
    if left is None or right is None or left.source in field_refs.LITERALS:
        return None
    return Clause(left, key, right if right.source else FieldRef("text"))
