"""Schedules that wait for others and for a file, and the check that none of their runs started too soon."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from random import Random
from typing import Any

from benchmarks.chaos import witness
from benchmarks.chaos.checks import Run, moment
from benchmarks.chaos.plans import Plan
from tests.support.clients import Api
from tests.support.feeds import Feed

FILE = {"connection": "arrivals", "pattern": "go-*.csv"}
REPLACEABLE = ("overlap", "outage", "not_needed")


class Dependents:
    """Each waits for one or two of the plans or of those before it, so there are chains and diamonds."""

    def __init__(self, api: Api, planned: list[Plan], folder: Path, random: Random) -> None:
        self.api, self.plans = api, []
        self.file, self.file_written_at = folder / "arrivals" / "go-1.csv", datetime.max.replace(tzinfo=UTC)
        self.file.parent.mkdir()
        api.put("/connections/arrivals", {"type": "folder", "path": str(self.file.parent)})
        count = max(4, len(planned) // 4)
        self.awaitable = planned[:count]
        for plan in self.awaitable:
            plan.is_linked = True
        for number in range(count):
            awaited = random.sample([*self.awaitable, *self.plans * 3], random.choice([1, 1, 2]))
            wait_for: list[dict[str, Any]] = [{"integration": plan.feed.code} for plan in awaited]
            code = f"AFTER{number}"
            feed = Feed(api, witness.steps(code), code=code, parameters=witness.PARAMETERS)
            settings = {"wait_for": wait_for + [FILE] * (number % 4 == 3), "give_up_after_minutes": 3}
            self.plans.append(Plan(feed, settings=settings, is_linked=True))

    def write_file(self) -> None:
        self.file_written_at = datetime.now(UTC)
        self.file.write_text("go\n")

    def release_the_stuck(self) -> bool:
        """Returns whether none is left. One whose conditions are all met is left to Tickwell."""
        waiting = [run for run in self.api.every("/runs?status=waiting") if run["gives_up_at"]]
        for run in waiting:
            if any(each["kind"] == "integration" and not self._may_yet_be_met(each) for each in run["waiting_for"]):
                self.api.post(f"/runs/{run['id']}/release", {"reason": "It will never be met."})
        return not waiting

    def _may_yet_be_met(self, condition: dict[str, Any]) -> bool:
        return condition["reason"].endswith(("is waiting.", "is queued.", "is still running."))

    def breaches(self, plan: Plan, runs: Mapping[str, list[Run]]) -> Iterator[str]:
        due = {each.feed.code: each.maybe_due + each.due for each in [*self.awaitable, *self.plans]}
        return none_starts_early(runs[plan.feed.code], plan.settings["wait_for"], due, runs, self.file_written_at)


def none_starts_early(
    own: list[Run],
    wait_for: list[dict[str, Any]],
    due: Mapping[str, list[datetime]],
    runs: Mapping[str, list[Run]],
    file_written_at: datetime,
) -> Iterator[str]:
    """By the plans' due times, and not by what Tickwell says that it paired."""
    released = {run["original_id"] for run in own if run["release"]}
    for run in own:
        if not (run["started_at"] and run["due_at"]) or run["original_id"] in released:
            continue
        started = moment(run["started_at"])
        for each in wait_for:
            if code := each.get("integration"):
                paired = max((time for time in due[code] if time <= moment(run["due_at"])), default=None)
                if not (paired and _had_succeeded(runs[code], paired, started)):
                    yield f"run {run['id']} started before {code} had succeeded for {paired}"
            elif started < file_written_at:
                yield f"run {run['id']} started before its file was there"


def _had_succeeded(runs: list[Run], due_at: datetime, by: datetime) -> bool:
    own = [run for run in runs if run["due_at"] and moment(run["due_at"]) <= due_at <= moment(run["event_time"])]
    stand_ins = [run for run in runs if moment(run["event_time"]) >= due_at]
    counted = stand_ins if any(run["cause"] in REPLACEABLE for run in own) else own
    return any(run["status"] == "succeeded" and moment(run["finished_at"]) <= by for run in counted)
