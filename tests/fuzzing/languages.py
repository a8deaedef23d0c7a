"""Expressions, formulas and patterns, built from their functions' declarations, and records for them to meet."""

from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace

from console.flows.expressions.formulas import library as formulas
from console.flows.expressions.library import FILTERS, FUNCTIONS, TESTS
from console.flows.program import compile_flow
from console.flows.records.batches import Objects
from console.flows.records.values import as_json, as_text
from console.flows.templates import Template
from tests.formulas.evaluating import NAMES
from tests.fuzzing.mutation import NUMBERS, mutated, tokens_of
from tests.support.flows import flow_of

FIELDS = {
    "number": [0, 1, -3, 40, 10**17, 10**99, Decimal("-0.0"), Decimal("1234.505"), Decimal("1e-90"), Decimal("1e90")],
    "text": ["", " ", "Müller & Søn", "1,234.50", "(12)", "50%", "31/01/2027", "2027-03-28 02:30", "[1]", *NUMBERS],
    "time": [date.min, date.max, date(2028, 2, 29), datetime(2027, 1, 31, 9, 30), datetime.max.replace(tzinfo=UTC)],
    "other": [None, True, [], [1, "a", None], [{"a": 1}, {}], {"a": [2]}, datetime.min.replace(tzinfo=UTC)],
}
FIELDS["text"] += ["a" * 30_000, "*a" * 5_000 + "b", "1 " * 15_000, " " * 30_000 + "x", "[" * 5_000]
DATE_CODES = [
    *[
        "YYYY",
        "yyyy",
        "YY",
        "RR",
        "M",
        "MM",
        "MMM",
        "MMMM",
        "MON",
        "Month",
        "D",
        "dd",
        "DDD",
        "ddd",
        "dddd",
        "EEE",
        "Q",
    ],
    *["HH", "hh", "HH24", "mm", "MI", "ss", "SSS", "FF", "A", "AM/PM", "Z", "XXX", "z", "ww", "'T'", '"at"', "[h]"],
    *["%Y", "%y", "%m", "%-d", "%j", "%H", "%I", "%p", "%f", "%z", "%Z", "%G", "%V", "%u", "%b", "%%", *"-/.:, "],
]
NUMBER_CODES = [*"000###??..,,%;-+()$/ ", "E+00", "#,##0", "0.00", '"kg"', "\\k", "_)", "[Red]", "[h]", "@"]
_ARGUMENTS = {  # by a parameter's name, values that get past its first check
    "zone": ['"Europe/Berlin"', '"Pacific/Kiritimati"', '"America/Lima"'],
    "period": ['"day"', '"week"', '"month"', '"quarter"', '"year"'],
    "decimal": ['","', '"."'],
    "attribute": ['"a"'],
    "pattern": ['"(a*)*b"', '"(.)(x)?"', '""'],
    "time": ["row.time", "run.event_time"],
    "unit": ['"Y"', '"M"', '"D"', '"MD"', '"YD"'],
}
_ROWS = {"id": "rows", "type": "sql_query", "connection": "erp", "sql": "select * from t"}
_OPERATORS = ["+", "-", "*", "/", "//", "%", "**", "~", "==", "<", ">=", "in", "and", "or"]
_FORMULA_OPERATORS = ["+", "-", "*", "/", "^", "&", "=", "<>", "<", ">="]
_CASES = (Path(__file__).parents[1] / "formulas" / "cases.tsv").read_text()
_FORMULAS = [line.partition("\t")[0] for line in _CASES.splitlines() if line.startswith("=")]
_FORMULA_WORDS = sorted(set(tokens_of("".join(_FORMULAS))))


def expression(random):
    text = _expression(random, random.choice([1, 1, 2, 3]))
    return _with_records(random, mutated(random, text) if random.random() < 0.25 else text)


def formula(random):
    if random.random() < 0.3:
        return _with_records(random, mutated(random, random.choice(_FORMULAS), _FORMULA_WORDS))
    return _with_records(random, f"={_formula(random, random.choice([1, 1, 2, 3]))}")


def pattern(random):
    """One that writes a date or a number, or that reads back what it wrote."""
    codes, owner = random.choice([(DATE_CODES, "time"), (DATE_CODES, "time"), (NUMBER_CODES, "number")])
    case = _with_records(random, "")
    text = random.choice(["", "", " ", "-"]).join(random.choices(codes, k=random.randint(1, 6)))
    text = mutated(random, text, codes) if random.random() < 0.3 else text
    uses = [f"=TEXT([{owner}], [pattern])"]
    if owner == "time":
        uses += ["row.time | format(row.pattern)", "row.text | date(row.pattern, century=1950)"]
        uses += ["row.time | format(row.pattern) | date(row.pattern, century=1950)"]
    return {"source": random.choice(uses), "records": [each | {"pattern": text} for each in case["records"]]}


def evaluate(source, records):
    text = f"{{{{{source} }}}}"
    compile_flow(flow_of([_ROWS, {"id": "out", "type": "map", "from": "rows", "fields": {"value": text}}]))
    for value in Template(text).column(SimpleNamespace(names=NAMES, row=None), Objects(records)):
        assert isinstance(as_text(value) + as_json(value), str)


def _with_records(random, source):
    records = [{name: random.choice(values) for name, values in FIELDS.items()} for _ in range(random.randint(1, 2))]
    return {"source": source, "records": records}


def _expression(random, depth):
    if depth == 0:
        return random.choice([*(f"row.{name}" for name in [*FIELDS] * 5), *NUMBERS[:-2], '""', '"a"', "none", "true"])
    a, b, c = (_expression(random, random.randrange(depth)) for _ in range(3))

    def call(library, given):
        function = library[name := random.choice(sorted(library))]
        names = list(function.signature.parameters)
        values = [
            random.choice(_ARGUMENTS[each])
            if each in _ARGUMENTS and random.random() < 0.8
            else random.choice([a, b, c])
            for each in names
        ]
        needed = sum(each.default is each.empty for each in function.signature.parameters.values())
        return f"{values[0]}{given}" * bool(given) + (
            f"{name}({', '.join(values[bool(given) : random.randint(needed, len(names))])})"
        )

    forms = [f"{a} {random.choice(_OPERATORS)} {b}"] * 3 + [call(FILTERS, " | ")] * 10
    forms += [call(TESTS, " is "), f"row.time {random.choice('+-')} {call(FUNCTIONS, '')}", call(FUNCTIONS, "")]
    forms += [
        f"{a} if {b} else {c}",
        f"{a}[{b}]",
        f"{a}[{b}:{c}]",
        f"[{a}, {b}]",
        f'{{"a": {a}}}',
        f"-{a}",
        f"{a}.year",
    ]
    return f"({random.choice(forms)})"


def _formula(random, depth):
    if depth == 0:
        return random.choice([*(f"[{name}]" for name in [*FIELDS] * 5), *NUMBERS[:-2], '""', '"a*"', "TRUE", "5%"])
    if random.random() < 0.25:
        return f"({_formula(random, depth - 1)} {random.choice(_FORMULA_OPERATORS)} {_formula(random, depth - 1)})"
    function = formulas.FUNCTIONS[random.choice(sorted(formulas.FUNCTIONS))]
    count = random.choice([count for count in range(7) if function.takes(count)])
    names = [each.name for each in function.parameters] + [""] * count
    arguments = (
        random.choice(_ARGUMENTS[name]) if name == "unit" else _formula(random, random.randrange(depth))
        for name in names[:count]
    )
    return f"{function.name}({', '.join(arguments)})"
