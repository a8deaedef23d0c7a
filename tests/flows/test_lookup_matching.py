from datetime import UTC, date, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest

from console.flows.records.batches import ColumnBatch
from tests.support.flows import flow_of, run

LOOKUP = {"id": "s", "type": "lookup", "from": "given", "in": "other", "match": {"k": "k"}}


def names_found(keys, table, **fields):
    others = [{"k": key, "name": name} for key, name in table]
    ran = run([LOOKUP | {"if_missing": "keep"} | fields], given=[{"k": key} for key in keys], other=others)
    return [record["name"] for record in ran.records("s")]


@pytest.mark.parametrize(
    ("one", "other", "matches"),
    [
        ("007", 7, True),
        ("1200.00", 1200, True),
        ("1,200.50", Decimal("1200.5"), True),
        (" 7 ", Decimal("7.0"), True),
        ("0", 0, True),
        (Decimal("7.00"), 7, True),
        ("2027-01-31", date(2027, 1, 31), True),
        ("007", "7", False),
        ("1200.00", "1200", False),
        ("1,200", 1200, False),
        ("a", "A", False),
        (True, 1, False),
        ("", 0, False),
        ("", "", False),
        (None, None, False),
    ],
)
def test_what_matches_either_way_round(one, other, matches):
    assert names_found([one], [(other, "x")]) == names_found([other], [(one, "x")]) == ["x" if matches else None]


def test_columns_that_mix_numbers_and_text_are_matched_value_by_value():
    table = [("007", "text"), (8, "number"), ("A1", "code")]
    found = names_found([7, "007", "7", "008", 8, "A1", None], table)
    assert found == ["text", "text", None, "number", "number", "code", None]


def test_a_number_that_two_texts_read_as_has_several_matches():
    table = [("07", "a"), ("7", "b"), ("07", "c")]
    assert names_found([7], table, if_several="first") == ["a"]
    assert names_found([7], table, if_several="last") == ["c"]
    assert names_found([7], [("07", "a"), ("7", "a")]) == ["a"]
    ran = run([LOOKUP], given=[{"k": 7}], other=[{"k": "07", "name": "a"}, {"k": "7", "name": "b"}])
    assert "Several different records" in ran.failure.message


def test_each_field_of_a_key_is_matched_in_its_own_way():
    step = LOOKUP | {"match": {"a": "a", "b": "b"}, "if_missing": "drop"}
    given = [{"a": "01", "b": "02"}, {"a": "01", "b": "2"}]
    assert run([step], given=given, other=[{"a": 1, "b": "02", "n": 5}]).records("s") == [given[0] | {"n": 5}]


GIVEN, OTHER = [{"k": number} for number in range(2500)], [{"k": 1, "name": "x"}]


def test_by_default_no_match_is_a_bad_record():
    message = run([LOOKUP], given=GIVEN, other=OTHER).failure.message
    assert "2,499 of 2,500 had no match" in message
    assert "if_missing" in message
    aside = {"id": "aside", "type": "map", "from": "s.rejected", "fields": {"k": "{{ row.k }}"}}
    ran = run([LOOKUP | {"on_error": "set_aside"}, aside], given=GIVEN, other=OTHER)
    assert (ran.records("s"), len(ran.records("aside"))) == (OTHER, 2499)
    assert ran.report("s").message == "Set aside 2,499 records with no match."


@pytest.mark.parametrize(("choice", "said"), [("keep", "Kept 2,499 records"), ("drop", "Dropped 2,499 records")])
def test_misses_are_counted_over_all_batches_and_turns(choice, said):
    step = LOOKUP | {"if_missing": choice}
    loop = {"id": "each", "type": "for_each", "from": "given", "steps": [step | {"from": "each"}]}
    for steps in [step], [loop]:
        [line] = run(steps, given=GIVEN, other=OTHER).report("s").message.split("\n")
        assert line.startswith(said)
    assert run([step], given=[{"k": 1}], other=OTHER).report("s").message == ""


@pytest.mark.parametrize("choice", ["fail", "keep", "drop"])
def test_the_choice_is_stored_whenever_it_is_written(choice):
    assert flow_of([LOOKUP | {"if_missing": choice}]).document()["steps"][0]["if_missing"] == choice


BERLIN = datetime(2027, 2, 1, tzinfo=ZoneInfo("Europe/Berlin"))
AUTUMN = datetime(2027, 10, 31, 2, 30, tzinfo=BERLIN.tzinfo)


@pytest.mark.parametrize(
    ("one", "other", "matches"),
    [
        (BERLIN, date(2027, 2, 1), True),
        (BERLIN, datetime(2027, 2, 1), True),
        (BERLIN, "2027-02-01 00:00", True),
        (BERLIN, "2027-01-31T23:00:00Z", True),
        (BERLIN, datetime(2027, 1, 31, 23, tzinfo=UTC), True),
        (BERLIN, datetime(2027, 2, 1, tzinfo=UTC), False),
        (BERLIN, datetime(2027, 1, 31, 23), False),
        (AUTUMN, AUTUMN.replace(fold=1), False),
    ],
)
def test_times_match_as_moments_or_by_the_clock_if_one_has_no_zone(one, other, matches):
    assert names_found([one], [(other, "x")]) == names_found([other], [(one, "x")]) == ["x" if matches else None]


def test_a_key_that_is_spelt_in_two_letter_cases_stays_one_field():
    ran = run([LOOKUP | {"match": {"id": "id"}}], given=[{"ID": "7"}], other=[{"Id": 7, "name": "x"}])
    assert ran.records("s") == [{"ID": "7", "name": "x"}]


@pytest.mark.parametrize("in_memory", [0, 40, 10**6])
@pytest.mark.parametrize(
    "values",
    [
        ["7", "", None, "a\0b"],
        ["half \ud83d"],
        [1, True, None],
        [7, Decimal("7.00"), Decimal("1E+3"), None],
        [2**64, 1],
        [7, "7", Decimal(7)],
        [date(2027, 1, 31), None],
        [datetime(2027, 1, 31, 9, 30, 0, 5), datetime(2027, 1, 31, tzinfo=UTC)],
        [datetime(2027, 10, 31, 2, 30, fold=1, tzinfo=ZoneInfo("Europe/Berlin"))],
        [{"amounts": [Decimal("1.50")]}, []],
    ],
)
def test_matches_come_back_exactly_from_memory_and_from_disk(values, in_memory, monkeypatch):
    monkeypatch.setattr("console.flows.records.matches.AT_HAND_BYTES", 0)
    monkeypatch.setattr("console.flows.records.matches.IN_MEMORY_BYTES", in_memory)
    names = [*values, *["plain"] * 3]
    rows = list(enumerate(names))
    other = [ColumnBatch.of_rows(["k", "name"], some) for some in (rows[:-3], rows[-3:])]
    found = run([LOOKUP], given=[{"k": key} for key, _ in reversed(rows)], other=other).records("s")
    assert [repr(record["name"]) for record in reversed(found)] == list(map(repr, names))
