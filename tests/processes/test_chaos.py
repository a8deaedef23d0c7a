"""The chaos script in short, and proof that its checks notice what they are there to notice."""

import sys
from collections import Counter
from copy import deepcopy
from dataclasses import replace
from datetime import datetime
from random import Random

import pytest

from benchmarks.chaos import checks, dependents, trial
from benchmarks.chaos.plans import Plan
from benchmarks.chaos.targets import KEY_HEADER, KeyedTarget, Target
from benchmarks.chaos.witness import Call
from tests.support.installation import POSTGRES, http_client

FIRST, SECOND = (f"2027-01-04T09:0{minute}:00Z" for minute in range(2))


@pytest.mark.xdist_group("chaos")
@pytest.mark.skipif(sys.platform != "linux", reason="The chaos script needs Linux.")
def test_nothing_is_lost_or_doubled_in_a_short_chaos_run(either_database):
    """On separate parts in the tests' PostgreSQL pass, and otherwise embedded, with a disk that fills."""
    set_up = "--gap 2" if POSTGRES else "--gap 3 --embedded --full-disk"
    assert trial.main(f"--faults 20 --seconds 12 --schedules 12 --lease 2 --seed 1 {set_up}".split()) == 0


def sound_story():
    runs, calls = [], []
    for number, due in enumerate([FIRST, SECOND], start=1):
        times = dict.fromkeys(["due_at", "last_due_at", "started_at"], due) | {"finished_at": due.replace("00Z", "05Z")}
        runs.append({"id": number, "trigger": "schedule", "status": "succeeded", "reason": None, "covers": 1, **times})
        said = {"run": number, "due": due, "count": number - 1, "last": number - 1, "records": [{"number": number}]}
        calls += [Call("read", 0, said, offered=number), Call("deliver", 0, deepcopy(said))]
    return runs, {"count": 2, "last": 2}, calls


def breaches(story):
    plan = Plan(None, due=[datetime.fromisoformat(time) for time in (FIRST, SECOND)])
    return "\n".join(checks.breaches(plan, *story))


def send_late(runs, parameters, calls):
    calls[:] = [replace(call, at=float("inf")) for call in calls]


@pytest.mark.xdist_group("chaos")
@pytest.mark.parametrize(
    ("spoil", "noticed"),
    [
        (lambda runs, parameters, calls: runs.pop(), "was lost"),
        (lambda runs, parameters, calls: runs.append(runs[0] | {"id": 3}), "was doubled"),
        (lambda runs, parameters, calls: runs[0].update(covers=2), "unlike the plan"),
        (lambda runs, parameters, calls: runs[1].update(status="running"), "still live"),
        (lambda runs, parameters, calls: runs[1].update(started_at=FIRST), "began before"),
        (lambda runs, parameters, calls: calls.append(calls[0]), "the witness saw"),
        (lambda runs, parameters, calls: runs[0].update(status="interrupted"), "read the parameters"),
        (lambda runs, parameters, calls: parameters.update(count=3), "parameters ended"),
        (lambda runs, parameters, calls: calls[3].said.update(records=[]), "delivered records"),
        (send_late, "went on sending"),
    ],
)
def test_the_checks_notice_each_kind_of_breach(spoil, noticed):
    story = sound_story()
    assert breaches(story) == ""
    spoil(*story)
    assert noticed in breaches(story)


@pytest.mark.parametrize(
    ("awaited", "is_early"),
    [
        ({}, False),
        ({"finished_at": SECOND.replace("00Z", "01Z")}, True),
        ({"status": "failed"}, True),
        ({"due_at": SECOND, "event_time": SECOND}, True),
    ],
)
def test_a_run_that_starts_before_what_it_waits_for_is_noticed(awaited, is_early):
    run = {"id": 2, "original_id": 2, "release": None, "due_at": FIRST, "started_at": SECOND}
    load = {"status": "succeeded", "cause": None, "due_at": FIRST, "event_time": FIRST, "finished_at": SECOND} | awaited
    due = {"LOAD": [datetime.fromisoformat(time) for time in (FIRST, SECOND)]}
    found = dependents.none_starts_early([run], [{"integration": "LOAD"}], due, {"LOAD": [load]}, None)
    assert bool(list(found)) == is_early


def item(number, state, *history):
    return {"record": {"number": number}, "state": state, "history": [{"what": what} for what in history]}


@pytest.mark.parametrize(
    ("taken", "items", "has_keys", "noticed"),
    [
        ([1, 2], [], True, []),
        ([1], [item(2, "unknown")], False, []),
        ([1, 2], [item(2, "unknown")], False, []),
        ([1, 2, 2], [], False, ["record 2 was received 2 times"]),
        ([1], [], False, ["record 2 was lost"]),
        ([1], [item(2, "delivered")], False, ["record 2 was lost"]),
        ([1], [item(2, "unknown")] * 2, False, ["record 2 is listed 2 times"]),
        ([1, 2], [item(2, "delivered", "unknown")], True, ["record 2 was left to a person, though it had a key"]),
    ],
)
def test_each_record_must_be_received_once_or_listed(taken, items, has_keys, noticed):
    assert list(checks.each_record_once(2, Counter(taken), items, has_keys=has_keys)) == noticed


@pytest.mark.parametrize(("kind", "times"), [(Target, 3), (KeyedTarget, 2)])
def test_only_the_same_key_keeps_a_target_from_counting_a_record_again(kind, times):
    with kind(Random(1)) as target, http_client() as client:
        target.is_mended = True
        for key in "aab":
            client.post(f"{target.url}/PAY", json={"number": 7}, headers={KEY_HEADER: key})
    assert target.taken == {"PAY": {7: times}}
