from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from threading import Barrier
from types import SimpleNamespace

import pytest

from runs.worker import slots


def handed_back(count, connections):
    done = SimpleQueue()
    with ThreadPoolExecutor(count + 1) as pool:
        pool_slots = slots.Slots(SimpleNamespace(hand_back=done.put), pool.submit)
        for pk in range(count):
            pool_slots.start([SimpleNamespace(run=SimpleNamespace(pk=pk), connections=connections)])
        return sorted(done.get(timeout=30).run.pk for _ in range(count))


@pytest.mark.parametrize("connections", [{}, {"erp": None}])
def test_runs_that_last_keep_no_other_from_starting(monkeypatch, connections):
    count = slots.CORES + 5
    all_begun = Barrier(count, timeout=30)
    monkeypatch.setattr(slots, "execute", lambda *_: all_begun.wait())
    assert handed_back(count, connections) == list(range(count))


def test_each_run_of_a_burst_is_performed_once(monkeypatch):
    monkeypatch.setattr(slots, "execute", lambda *_: None)
    assert handed_back(2000, {}) == list(range(2000))
