"""Lists of matches, pairing off, what is left over on both sides, and putting records together."""

from decimal import Decimal
from random import Random

import pytest

from console.flows.checks.survey import problems
from console.flows.records import matches, spilling_dict
from tests.support.flows import run

LOOKUP = {"id": "s", "type": "lookup", "from": "given", "in": "other", "match": {"k": "k"}}
LEFTOVERS = [{"id": side, "type": "combine", "from": [f"s.{side}"]} for side in ("unmatched", "unused")]


@pytest.fixture(params=["in memory", "on disk"])
def anywhere(request, monkeypatch):
    if request.param == "on disk":
        monkeypatch.setattr(spilling_dict, "MAX_BYTES", 0)


def numbered(keys, field):
    return [{"k": key, field: number} for number, key in enumerate(keys)]


def test_all_matches_become_a_list_in_their_order(anywhere):
    lines = numbered(["7", "8", "007", "9"], "line")
    step = LOOKUP | {"if_several": "all", "into": "lines", "if_missing": "keep"}
    ran = run([step, *LEFTOVERS], given=[{"k": 7}, {"k": 1}, {"k": 8}], other=lines)
    assert [record["lines"] for record in ran.records("s")] == [[lines[0], lines[2]], [], [lines[1]]]
    assert (ran.records("unmatched"), ran.records("unused")) == ([{"k": 1}], [lines[3]])


def test_a_list_that_is_too_long_is_a_bad_record(monkeypatch):
    monkeypatch.setattr(matches, "MAX_LISTED", 2)
    ran = run([LOOKUP | {"if_several": "all", "into": "x"}], given=[{"k": 1}], other=[{"k": 1}] * 3)
    assert ran.failure.message.startswith("Record 1: Too many records in “other” match it.")


def test_a_payment_that_appears_twice_is_found(anywhere):
    statement, ledger = numbered(["10.00", "10.00", "5"], "line"), numbered([Decimal(10), 5, 5, None], "entry")
    note = {"id": "note", "type": "message", "text": "{{ s.unmatched.first.line }} and {{ s.unused.count }}"}
    ran = run([LOOKUP | {"once": True}, *LEFTOVERS, note], given=statement, other=ledger)
    assert [(record["line"], record["entry"]) for record in ran.records("s")] == [(0, 0), (2, 1)]
    assert (ran.records("unmatched"), ran.records("unused")) == ([statement[1]], ledger[2:])
    assert ran.report("note").detail == "1 and 2"


def test_no_match_is_still_bad_if_no_step_takes_those_records():
    ran = run([LOOKUP | {"once": True}], given=[{"k": 1}] * 2, other=[{"k": 1}])
    assert ran.failure.message.startswith("Record 2: No unused records in “other” match it.")


@pytest.mark.parametrize("once", [False, True])
@pytest.mark.parametrize("several", ["first", "last", "all"])
def test_it_agrees_with_a_plain_search(anywhere, several, once):
    random = Random(1)
    given = numbered([random.randrange(300) for _ in range(1100)], "n")
    other = numbered([str(random.randrange(50, 350)).zfill(random.randrange(5)) for _ in range(1100)], "m")
    free, expected, used = dict(enumerate(int(each["k"]) for each in other)), [], set()
    for record in given:
        found = [m for m, key in free.items() if key == record["k"]]
        taken = {"first": found[:1], "last": found[-1:], "all": found}[several]
        used.update(taken if once else found)
        expected += [(record["n"], taken)] if taken else []
        free = {m: key for m, key in free.items() if m not in taken} if once else free
    step = LOOKUP | {"if_several": several, "once": once, "into": "all" if several == "all" else None}
    ran = run([step, *LEFTOVERS], given=given, other=other)
    assert [(each["n"], [one["m"] for one in each.get("all", [each])]) for each in ran.records("s")] == expected
    assert len(ran.records("unmatched")) == len(given) - len(expected)
    assert ran.records("unused") == [each for each in other if each["m"] not in used]


def test_records_pair_off_across_the_turns_of_a_loop():
    inner = LOOKUP | {"from": "each", "once": True, "if_missing": "drop"}
    loop = {"id": "each", "type": "for_each", "from": "given", "steps": [inner]}
    assert run([loop], given=[{"k": 1}] * 3, other=numbered([1, 1], "m")).records("s") == numbered([1, 1], "m")


def test_combine_keeps_the_order_and_gives_every_record_all_fields():
    step = {"id": "s", "type": "combine", "from": ["a", "none_", "b"]}
    ran = run([step], a=[{"id": 1, "pay": 5}], none_=[], b=[{"ID": 2, "bonus": 7}])
    assert ran.records("s") == [{"id": 1, "pay": 5, "bonus": None}, {"id": 2, "bonus": 7, "pay": None}]


@pytest.mark.parametrize(
    ("step", "path", "said"),
    [
        (LOOKUP | {"if_several": "all"}, "into", "Name the field"),
        (LOOKUP | {"into": "x"}, "into", "only if all matches"),
        ({"id": "s", "type": "combine", "from": ["given", "given"]}, "from", "named twice"),
        ({"id": "s", "type": "combine", "from": ["given", "other.unused"]}, "from", "no earlier step"),
    ],
)
def test_what_is_refused_before_activation(step, path, said):
    reads = [{"id": id, "type": "sql_query", "connection": "db", "sql": "select 1"} for id in ("given", "other")]
    [problem] = problems({"name": "Test", "steps": [*reads, step]})
    assert problem.field == f"steps.2.{path}"
    assert said in problem.message
