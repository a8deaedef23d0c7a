"""Holds Tickwell's history against the plan and what the outside saw. Each check yields what it finds wrong."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime
from itertools import pairwise
from typing import Any

from benchmarks.chaos.plans import Plan
from benchmarks.chaos.witness import Call

Run = dict[str, Any]
Item = dict[str, Any]  # a failed record
UNSETTLED = "unsettled"
LIVE = ("waiting", "queued", "running")
moment = datetime.fromisoformat


def breaches(plan: Plan, runs: list[Run], parameters: dict[str, Any], calls: list[Call]) -> Iterator[str]:
    """Of one integration."""
    calls_of = defaultdict(list)
    for call in calls:
        calls_of[call.said["run"]].append(call)
    for run_id in {*calls_of, *plan.submitted} - {run["id"] for run in runs}:
        yield f"run {run_id} is missing from the history"
    if live := [run["id"] for run in runs if run["status"] in LIVE]:
        yield f"runs {live} are still live"
        return
    started = sorted((run for run in runs if run["started_at"]), key=lambda run: moment(run["started_at"]))
    yield from each_due_time_once(plan, runs)
    yield from one_at_a_time(started)
    for run in runs:
        yield from effects_match(run, calls_of[run["id"]])
    yield from state_moves_only_with_success(started, parameters, calls_of)


def each_due_time_once(plan: Plan, runs: list[Run]) -> Iterator[str]:
    accounted: Counter[datetime] = Counter()
    for run in runs:
        if run["trigger"] == "schedule":
            first, last = moment(run["due_at"]), moment(run["last_due_at"])
            covered = [time for time in plan.maybe_due + plan.due if first <= time <= last]
            accounted.update(covered)
            if len(covered) != run["covers"] or (covered[0], covered[-1]) != (first, last):
                yield f"run {run['id']} stands for {run['covers']} times, {first} to {last}, unlike the plan"
            if run["status"] == "skipped" and not run["reason"]:
                yield f"run {run['id']} was skipped for no reason"
    yield from (f"due time {time} was lost" for time in plan.due if not accounted[time])
    yield from (f"due time {time} was doubled" for time, count in accounted.items() if count > 1)


def one_at_a_time(started: list[Run]) -> Iterator[str]:
    for earlier, later in pairwise(started):
        if moment(later["started_at"]) < moment(earlier["finished_at"]):
            yield f"run {later['id']} began before run {earlier['id']} had ended"
    retried = Counter(run["parent"] for run in started if run["trigger"] == "retry")
    succeeded = {run["id"] for run in started if run["status"] == "succeeded"}
    yield from (f"run {run} was retried needlessly" for run, count in retried.items() if count > 1 or run in succeeded)


def effects_match(run: Run, calls: list[Call]) -> Iterator[str]:
    seen = [call.kind + " refused" * call.refused for call in calls]
    whole, refused = ["read", "deliver"], ["read", "deliver refused"]
    possible = {"succeeded": [whole], "failed": [refused], "interrupted": [[], ["read"], whole, refused]}
    if run["status"] == "failed" and not run["started_at"]:  # it gave up waiting
        possible = {}
    if seen not in possible.get("interrupted" if lost_its_process(run) else run["status"], [[]]):
        yield f"run {run['id']} {run['status']} ({run['reason']}), but the witness saw {seen}"
    if run["trigger"] == "schedule" and any(moment(call.said["due"]) != moment(run["due_at"]) for call in calls):
        yield f"run {run['id']} ran under another due time than its own"
    # One call may have been on its way when the worker froze.
    if sum(call.at > moment(run["finished_at"]).timestamp() for call in calls) > 1:
        yield f"run {run['id']} went on sending after it had ended"


def state_moves_only_with_success(
    started: list[Run], parameters: dict[str, Any], calls_of: dict[int, list[Call]]
) -> Iterator[str]:
    expected, offered, delivered = {"count": 0, "last": 0}, 0, 0
    for run in started:
        for call in calls_of[run["id"]]:
            if call.kind == "read":
                offered = call.offered
                if (read := {name: call.said[name] for name in expected}) != expected:
                    yield f"run {run['id']} read the parameters {read}, and not {expected}"
            elif (sent := [record["number"] for record in call.said["records"]]) != [
                *range(delivered + 1, offered + 1)
            ]:
                yield f"run {run['id']} delivered records {sent}, and not {delivered + 1} to {offered}"
        if run["status"] == "succeeded":
            expected, delivered = {"count": expected["count"] + 1, "last": run["id"]}, offered
    if parameters != expected:
        yield f"the parameters ended as {parameters}, and not {expected}"


def lost_its_process(run: Run) -> bool:
    return run["status"] == "failed" and "The process that ran it" in run["reason"]


def each_record_once(offered: int, taken: Counter[int], items: list[Item], *, has_keys: bool) -> Iterator[str]:
    """Of one integration that has caught up with its source, which gave the records numbered from 1 to `offered`."""
    listed = Counter(item["record"]["number"] for item in items if item["state"] in ("open", "unknown"))
    yield from (f"record {number} was received {count} times" for number, count in taken.items() if count > 1)
    yield from (f"record {number} was lost" for number in range(1, offered + 1) if not taken[number] + listed[number])
    yield from (f"record {number} is listed {count} times" for number, count in listed.items() if count > 1)
    for item in items:
        number = item["record"]["number"]
        if has_keys and any(happening["what"] == "unknown" for happening in item["history"]):
            yield f"record {number} was left to a person, though it had a key"


def fails_only_for(runs: list[Run], *causes: str) -> Iterator[str]:
    """No run suffers for another's fault."""
    for run in runs:
        is_explained = lost_its_process(run) or any(cause in (run["reason"] or "") for cause in filter(None, causes))
        if run["status"] in LIVE or (run["status"] == "failed" and not is_explained):
            yield f"run {run['id']} is {run['status']} ({run['reason']})"


def kills_end_one_run_each(runs: list[Run], kills: int) -> Iterator[str]:
    if (ended := sum(lost_its_process(run) and "SIGKILL" in run["reason"] for run in runs)) > kills:
        yield f"{kills} children were killed, but that ended {ended} runs"
