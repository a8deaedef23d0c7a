"""A long run says how far its step has got and, where the total is known, how long that will still take."""

from copy import deepcopy
from datetime import timedelta

import pytest

from console.flows.progress import Progress
from runs.history.progress import StepProgress
from runs.worker import slots
from tests.support.feeds import Feed

FOUR = "select 1 as n union select 2 union select 3 union select 4"


def watch(engine, monkeypatch, job, *, at, after):
    """Saves the run's steps as they were when the step `at` began for the second time, `after` seconds into a loop."""
    seen = []

    def progress(host, steps):
        if steps[-1].id == at:
            seen.append(deepcopy(steps))

    monkeypatch.setattr("runs.worker.host.JobHost.progress", progress)
    slots.execute(job, engine.writer)
    job.steps = seen[1]
    engine.traveller.shift(timedelta(seconds=after))
    for _ in range(2):
        engine.writer._poll()


@pytest.fixture
def loop(engine, api, tmp_path):
    (tmp_path / "data").touch()
    api.put("/connections/erp", {"type": "database", "url": f"sqlite:///{tmp_path}/data"})
    inner = [{"id": "say", "type": "message", "text": "Hello"}]
    steps = [
        {"id": "rows", "type": "sql_query", "connection": "erp", "sql": FOUR},
        {"id": "each", "name": "Greet them", "type": "for_each", "from": "rows", "steps": inner},
    ]
    Feed(api, steps).post("runs", {"mode": "adhoc"})
    return engine.claim()


def test_a_loop_shows_its_share_and_the_time_left_until_the_run_ends(engine, api, pages, loop, monkeypatch):
    watch(engine, monkeypatch, loop, at="say", after=10)
    path = f"/runs/{loop.run.pk}"

    progress = api.get(path)["progress"]
    assert [progress[name] for name in ("step", "done", "total", "share", "seconds_left")] == ["each", 1, 4, 0.25, 30]
    assert "1 of 4 records" in pages.get(f"{path}/").text
    for address in ("/runs/", "/"):
        assert "Greet them: 25%, about 30 s left in this step" in pages.get(address).text

    engine.finish(loop)
    loop.run.refresh_from_db()
    assert api.get(path)["progress"] is None
    assert not any("progress" in step for step in loop.run.steps)


def test_a_short_step_saves_no_progress(engine, loop, monkeypatch):
    watch(engine, monkeypatch, loop, at="say", after=0.9)
    assert [step["id"] for step in loop.run.steps if "progress" not in step] == ["rows", "each", "say"]


def test_files_count_by_size_and_by_the_place_in_the_one_being_read():
    progress, shares = Progress(0), []
    for size in progress.through_files([9_000, 29_000], int):
        progress.reach(size // 2, size)
        shares.append((progress.done, progress.total, progress.share))
    assert shares == [(0, 2, 0.125), (1, 2, 0.625)]
    assert progress.share is None


def test_calls_count_when_they_end_and_not_when_their_records_are_read_ahead():
    progress = Progress(0)

    def calls():
        yield from list(progress.through(["ab", "cd"], 4))

    assert [progress.done for _ in progress.through(calls(), 4)] == [0, 2]


@pytest.mark.parametrize(
    ("seconds", "words"),
    [
        (None, ""),
        (4, "a few seconds"),
        (44, "about 40 s"),
        (55, "about 1 min"),
        (3599, "about 1 h"),
        (4900, "about 1 h 20 min"),
    ],
)
def test_the_time_left_is_rounded(seconds, words):
    assert StepProgress("", "", seconds_left=seconds).time_left == words
