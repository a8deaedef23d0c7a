"""A copy's outcome, and the memory of its file, share a commit with the next copy's intent."""

import pytest

from console.connectors.folder.driver import LocalFolder
from console.flows.storage import file_stability
from console.flows.storage.base import CHUNK
from tests.deliveries.conftest import report
from tests.failed_records.conftest import READ
from tests.support.flows import FakeDeliveries, FakeHost, run

COPY = {"id": "copy", "type": "copy_files", "connection": "folder", "pattern": "*.csv", "to": "out"}
NAMES = ["a.csv", "b.csv", "c.csv"]


@pytest.fixture(autouse=True)
def local_disk(monkeypatch):
    monkeypatch.setattr(LocalFolder, "is_local", True)


def collect(payroll):
    """As a partner does, who takes each copy away."""
    copies = sorted(payroll.out.rglob("*.csv"))
    for copy in copies:
        copy.unlink()
    return [copy.name for copy in copies]


IN_A_LOOP = [
    READ | {"sql": "select 'a' as names union all select 'b' union all select 'c'"},
    {
        "id": "each",
        "type": "for_each",
        "from": READ["id"],
        "steps": [COPY | {"pattern": "{{ row.names }}.csv", "folder": "{{ run.id }}/{{ row.names }}"}],
    },
]


@pytest.mark.parametrize("steps", [[COPY], [COPY | {"folder": "{{ run.id }}"}], IN_A_LOOP])
@pytest.mark.parametrize("after", [False, True])
@pytest.mark.parametrize("commits", [1, 2, 4])
def test_each_file_is_copied_once_wherever_the_worker_dies(payroll, commits, after, steps):
    payroll.build(*steps)
    for name in NAMES:
        payroll.drop(name, "id\n1\n")
    assert payroll.crash(commits, after=after)["status"] == "interrupted"
    collected = collect(payroll)
    payroll.run()
    unknown = payroll.items("state=unknown")
    assert len(unknown) <= 1
    for item in unknown:
        if any(name in item["cause"] for name in collected):
            payroll.api.post("/failed-records/confirm", {"ids": [item["id"]], "reason": "They have it."})
        else:
            payroll.api.post("/failed-records/retry", {"ids": [item["id"]]})
    payroll.engine.work()
    payroll.succeed()
    assert report(payroll.succeed(), "copy")["records"] == 0
    assert sorted(collected + collect(payroll)) == NAMES


def test_a_step_does_not_take_a_removed_steps_copy_in_another_folder_for_its_own(payroll):
    payroll.drop("a.csv", "id\n1\n")
    payroll.build(COPY | {"id": "keep", "folder": "kept"}).fail()
    payroll.build(COPY | {"folder": "bank"}).succeed()
    assert sorted(copy.parent.name for copy in payroll.out.rglob("a.csv")) == ["bank", "kept"]


def test_a_renamed_step_copies_nothing_again(payroll):
    payroll.drop("a.csv", "id\n1\n")
    payroll.build(COPY | {"id": "before", "folder": "{{ run.id }}"}).fail()
    payroll.build(COPY | {"folder": "{{ run.id }}"}).succeed()
    assert collect(payroll) == ["a.csv"]


class Commits(FakeDeliveries):
    """Notes the intents, outcomes and remembered files of each among the host's sleeps."""

    def write(self, changes):
        super().write(changes)
        self.host.control.slept.append((len(changes.intents), len(changes.outcomes), *changes.remembered.values()))


def commits_and_sleeps(tmp_path, last):
    for name, text in zip(NAMES, ["id\n1\n", "id\n2\n", last], strict=True):
        (tmp_path / name).write_text(text)
    folder = LocalFolder("folder", tmp_path)
    host = FakeHost({"folder": folder, "out": folder})
    host.deliveries = Commits(host)
    assert len(run([COPY | {"folder": "copies"}], host).records("copy")) == 3
    return [(*each[:2], *map(list, each[2:])) if isinstance(each, tuple) else "sleep" for each in host.control.slept]


@pytest.fixture
def still(monkeypatch):
    monkeypatch.setattr(file_stability, "STILL_SECONDS", 0)


def test_a_small_file_on_a_local_disk_takes_one_commit(tmp_path, still):
    assert commits_and_sleeps(tmp_path, "id\n3\n") == [(1, 0), (1, 1, ["a.csv"]), (1, 1, ["b.csv"]), (0, 1, ["c.csv"])]


def test_an_outcome_does_not_wait_for_a_large_file(tmp_path, still):
    assert commits_and_sleeps(tmp_path, "3\n" * CHUNK)[2:] == [(0, 1, ["b.csv"]), (1, 0), (0, 1, ["c.csv"])]


def test_an_outcome_does_not_wait_for_a_sender_who_may_have_stalled(tmp_path, still):
    assert commits_and_sleeps(tmp_path, "id\n3")[2:4] == [(0, 1, ["b.csv"]), "sleep"]


def test_an_outcome_does_not_wait_for_a_network(tmp_path, still, monkeypatch):
    monkeypatch.setattr(LocalFolder, "is_local", False)
    assert commits_and_sleeps(tmp_path, "id\n3\n")[:3] == [(1, 0), (0, 1, ["a.csv"]), (1, 0)]


@pytest.mark.parametrize("on_error", ["fail", "set_aside"])
def test_a_later_turn_does_not_repeat_a_copy_of_unknown_outcome(payroll, on_error):
    reading, loop = IN_A_LOOP
    payroll.build(reading, loop | {"steps": [COPY | {"folder": "{{ row.names }}"}]}, on_error=on_error)
    payroll.drop("a.csv", "id\n1\n")
    payroll.crash(2, after=False)
    assert collect(payroll) == ["a.csv"]
    payroll.run()
    [item] = payroll.items("state=unknown")
    assert collect(payroll) == []
    payroll.api.post("/failed-records/retry", {"ids": [item["id"]]})
    payroll.engine.work()
    payroll.succeed()
    assert collect(payroll) == ["a.csv"]


def test_a_copy_that_a_person_says_arrived_is_not_made_by_a_later_turn(payroll):
    reading, loop = IN_A_LOOP
    payroll.build(reading, loop | {"steps": [COPY | {"folder": "{{ row.names }}"}]})
    payroll.drop("a.csv", "id\n1\n")
    payroll.crash(2, after=False)
    payroll.run()
    [item] = payroll.items("state=unknown")
    payroll.api.post("/failed-records/confirm", {"ids": [item["id"]], "reason": "They have it."})
    payroll.succeed()
    payroll.succeed()
    assert collect(payroll) == ["a.csv"]
