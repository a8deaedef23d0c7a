"""The first few cases of `python -m tests.fuzzing`."""

import pytest

from tests.fuzzing.parsers import PARSERS

CASES = dict.fromkeys(PARSERS, 200) | {"schedules": 60, "integrations": 40}


@pytest.mark.parametrize("name", PARSERS)
def test_input_is_accepted_or_refused_in_words(name):
    parser = PARSERS[name]
    assert {parser.accepts(parser.case(seed)) for seed in range(CASES[name])} == {True, False}
