"""Between what is typed in a box, =[Qty] * 2, and what the draft holds, {{= [Qty] * 2 }}."""

import re
from collections.abc import Iterable
from contextlib import suppress

from console.common.errors import Invalid
from console.flows.expressions import syntax
from console.flows.expressions.formulas.compiler import FormulaCompiler
from console.flows.expressions.formulas.tokens import spelt, tokens_of
from console.flows.expressions.limits import MAX_EXPRESSION
from console.flows.expressions.notes import Notes
from console.integrations.designer import field_refs
from console.integrations.designer.conditions import Clause, ConditionRows
from console.integrations.designer.field_refs import FieldRef

FORMULA = "formula"  # as the source of a picked value

_FORMULA = re.compile(r"=(?!=)")  # a row of equals signs is a rule under a heading
_ESCAPED = re.compile(r"'*=(?!=)")  # as in Excel, an apostrophe in front keeps it text
_STORED = re.compile(r"\{\{\s*= ?(.*?) ?\}\}\n?", re.DOTALL)
_CONVERSIONS = {
    **dict.fromkeys(["number", "date", "boolean"], "{0}"),
    "point": 'NUMBERVALUE({0}, ".")',
    "comma": 'NUMBERVALUE({0}, ",")',
    "read": "DATEVALUE({0}, {1})",
    "date_only": "INT({0})",
    "format": "TEXT({0}, {1})",
    "upper": "UPPER({0})",
    "lower": "LOWER({0})",
}
_COMPARISONS = {
    **{name: f"{{0}} {sign} {{1}}" for name, sign in {"eq": "=", "ne": "<>", "gt": ">", "lt": "<"}.items()},
    "gteq": "{0} >= {1}",
    "lteq": "{0} <= {1}",
    "containing": "ISNUMBER(FIND(LOWER({1}), LOWER({0})))",
    "not containing": "ISERROR(FIND(LOWER({1}), LOWER({0})))",
    "starting_with": "LEFT({0}, LEN({1})) = {1}",
    "ending_with": "RIGHT({0}, LEN({1})) = {1}",
    "empty": "ISBLANK({0})",
    "not empty": "NOT(ISBLANK({0}))",
    "true": "{0} = TRUE",
    "false": "{0} = FALSE",
}


def is_formula(typed: str) -> bool:
    return bool(_FORMULA.match(typed))


def as_typed(template: str, *, is_bare: bool = False) -> str:
    """`is_bare` is for a condition, which is never plain text."""
    if (whole := _STORED.fullmatch(template)) and not _ends_early(template.rstrip("\n")):
        return f"={whole[1]}" if is_formula(f"={whole[1]}") else template
    return f"'{template}" if _ESCAPED.match(template) and not is_bare else template


def as_stored(typed: str) -> str:
    if not is_formula(typed):
        return typed[1:] if _ESCAPED.match(typed) else typed
    if _ends_early(template := f"{{{{= {formula_in(typed)} }}}}"):
        raise Invalid("A formula needs no braces. Write a field as [Unit price].")
    return template


def formula_in(typed: str) -> str:
    """What follows the =. Values that were inserted before that was put in front are spelt as a formula has them."""
    formula = typed[1:]
    has_chips = len(formula) <= MAX_EXPRESSION and any(token.text == "{" for token in tokens_of(formula))
    return _without_chips(formula) if has_chips else formula


def _ends_early(template: str) -> bool:
    with suppress(syntax.BadExpression):
        return syntax.end_of_expression(template, 2) + 2 < len(template)
    return False


def _without_chips(template: str) -> str:
    refs = ((piece.text, field_refs.from_template(piece.text)) for piece in field_refs.pieces(template))
    return "".join((ref and of_ref(ref)) or text for text, ref in refs)


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def of_ref(ref: FieldRef) -> str:
    """The same in a formula's spelling, or nothing if it has none."""
    if ref.source == FORMULA:
        return ref.typed[1:]
    if not ref.path:
        return ref.typed and (ref.typed if ref.source == "number" else _quoted(ref.typed))
    if [key for key, _ in ref.conversions] == ["join"]:
        return f'TEXTJOIN(", ", TRUE, {spelt((*ref.path, ref.conversions[0][1]))})'
    formula = spelt(ref.path)
    for key, argument in ref.conversions:
        if key not in _CONVERSIONS:
            return ""
        formula = _CONVERSIONS[key].format(formula, _quoted(argument))
    return formula


def of_rows(rows: ConditionRows) -> str | None:
    """The condition as it would be typed, unless a row has no spelling in a formula."""
    tests = [_of_clause(clause) for clause in rows.clauses if clause.left.source]
    if not all(tests):
        return None
    return f"={rows.joiner.upper()}({', '.join(tests)})" if tests[1:] else f"={''.join(tests)}"


def _of_clause(clause: Clause) -> str:
    left, right = of_ref(clause.left), of_ref(clause.right)
    if not left or (clause.right.path and not right):
        return ""
    return _COMPARISONS.get(clause.comparison, "").format(left, right)


def offer(typed: str, fields: Iterable[str], *, is_condition: bool = False) -> str:
    """The formula that this text seems to be an attempt at, or nothing."""
    if len(typed) > MAX_EXPRESSION or "\n" in typed:
        return ""
    formula = _bracketed(_without_chips(typed), fields).strip()
    formula = re.sub(r"(?<=[\]\d)]) ?×| x(?= [\[\d(])", " *", formula)
    compiler = FormulaCompiler(Notes())
    try:
        compiler.value(syntax.Formula(formula))
    except syntax.BadExpression:
        return ""
    # A dash or a slash with no spaces is usually part of a code, a date or a path.
    signs = "".join(token.text if token.kind == "sign" else "x" for token in tokens_of(formula))
    has_sign = re.search(r"[x)%][*^+&]|x\(" + "|[<>=]" * is_condition, signs) or re.search(r"[\]\w)] [-/] ", formula)
    if compiler.references:
        return f"={formula}" if has_sign or re.search(r"\]/\d{1,3}$", formula) else ""
    return f"={formula}" if "x*" in signs else ""


def _bracketed(text: str, fields: Iterable[str]) -> str:
    """With square brackets around the names of fields that lack them."""
    present = sorted((name for name in fields if name.strip() and name.lower() in text.lower()), key=len, reverse=True)
    names = "|".join(re.escape(name) for name in present if not name.isdecimal()) or "(?!)"
    pattern = rf"{syntax.FORMULA_TEXT}|{syntax.FORMULA_FIELD}|(?<![\w.])(?P<name>{names})(?![\w.(])"
    return re.sub(pattern, lambda found: spelt(("row", found[0])) if found["name"] else found[0], text, flags=re.I)
