from datetime import date, datetime
from decimal import Decimal

import pytest

from console.flows.errors import StepError
from console.flows.expressions.formulas.library import FUNCTIONS
from console.flows.records.values import as_text
from tests.formulas.evaluating import value
from tests.formulas.libreoffice import ROW, cases

READERS = {"float": Decimal, "date": lambda text: (datetime if "T" in text else date).fromisoformat(text)}
FROM_CSV = {name: text for name, (text, _) in ROW.items()}
FROM_DATABASE = {name: READERS.get(type, str)(text) if type else None for name, (text, type) in ROW.items()}


def written(formula, record):
    """As in cases.tsv."""
    try:
        result = value(formula, **record)
    except StepError:
        return "error"
    if type(result) in (int, Decimal):
        return f"{float(result):.15g}"
    return f'"{result}"' if type(result) is str else as_text(result).upper()


@pytest.mark.parametrize("record", [FROM_CSV, FROM_DATABASE], ids=["text", "typed"])
def test_results_are_those_of_libreoffice(record):
    assert [(formula, found, right) for formula, right in cases() if (found := written(formula, record)) != right] == []


def test_the_cases_use_every_function_that_a_spreadsheet_can_check():
    used = " ".join(formula for formula, _ in cases())
    assert {name for name in FUNCTIONS if f"{name}(" not in used} == {"TODAY", "NOW", "INZONE"}
