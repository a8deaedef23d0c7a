import pytest

from console.flows.errors import StepError
from console.flows.templates import Template
from tests.flows.test_expressions import value


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ('"Zoë" | base64', "Wm/Dqw=="),
        ('"Wm_D\nqw" | from_base64', "Zoë"),
        ('"/w==" | from_base64 | base64', "/w=="),
        ("none | base64", None),
        ('"abc" | sha256', "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"),
        (r'"é INV-7 INV-8" | regex_find("INV-(\\d+)")', "7"),
        ('"none" | regex_find("[0-9]")', None),
        ('"é1 é22" | regex_replace("é([0-9]+)(x)?", "$$$1$2")', "$1 $22"),
        ('"a" is matching("^b")', False),
    ],
)
def test_values(expression, expected):
    assert value(expression) == expected


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ('"<html>" | from_base64', "not base64"),
        ('"QWNtZ" | from_base64', "not base64"),
        ('"/w==" | from_base64', "not UTF-8"),
        ('("/w==" | from_base64) + 1', "a file"),
        ('row.long | regex_replace("a", "b")', "more than 10,000 times"),
    ],
)
def test_refusals(expression, cause):
    with pytest.raises(StepError, match=cause):
        value(expression, long="a" * 20_000)


@pytest.mark.parametrize("call", ['regex_find("(?=a)")', r'regex_replace("(a)", "\1")', 'regex_replace("a", "$1")'])
def test_a_bad_pattern_cannot_be_saved(call):
    assert Template(f"{{{{ row.a | {call} }}}}").faults


def test_a_pattern_that_would_backtrack_for_ever_ends():
    assert value('row.text is matching("^(a+)+$")', text="a" * 100_000 + "!") is False
