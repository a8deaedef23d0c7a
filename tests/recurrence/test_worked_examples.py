"""Schedules with their right answers, among them the examples in Oracle's, IBM's and Boomi's documents."""

import json
from datetime import datetime
from pathlib import Path

import pytest

from console.common import yamlfiles
from console.common.errors import Invalid
from console.common.validation import parse
from schedules.recurrence.definition import Definition
from schedules.recurrence.preview import preview
from tests.recurrence.asking import calendar

CASES = [json.loads(line) for line in Path(__file__).with_name("worked_examples.jsonl").read_text().splitlines()]
ACCEPTED = [pytest.param(case, id=case["id"]) for case in CASES if "expected" in case]
REFUSED = [pytest.param(case, id=case["id"]) for case in CASES if "refused" in case]


def times_in(case):
    office = calendar(**case["calendar"]) if "calendar" in case else None
    definition, now = parse(Definition, case["schedule"]), datetime.fromisoformat(case["now"])
    return [time.isoformat() for time in preview(definition, now, case["count"], business_days=office).times]


@pytest.mark.parametrize("case", ACCEPTED)
def test_it_gives_the_right_times(case):
    assert times_in(case) == case["expected"]


@pytest.mark.parametrize("case", REFUSED)
def test_it_is_refused_with_the_cause_and_a_field(case):
    with pytest.raises(Invalid, match=f"(?i){case['refused']}") as caught:
        times_in(case)
    assert caught.value.problems[0].field


@pytest.mark.parametrize("case", ACCEPTED)
def test_it_reopens_as_it_was_entered_from_json_and_from_yaml(case):
    definition = parse(Definition, case["schedule"])
    saved = definition.model_dump(mode="json", exclude_none=True)
    assert parse(Definition, saved) == parse(Definition, yamlfiles.load(yamlfiles.dump(saved).encode())) == definition
    for entered, reopened in zip(case["schedule"]["rules"], saved["rules"], strict=True):
        assert entered.items() <= reopened.items()
