"""Schedules and business calendars.

The scheduler ends a pause or a schedule with no entry. It does write a revision, and revisions are sealed.
"""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django.db.models import Max

from console.common.times import EPOCH, SECOND, iso
from runs.reports import data_versions
from runs.seals.live.integrations import DeploymentReplay
from runs.seals.live.replay import UNKNOWN, ExpectedState, Replay, TrailEvent, Values
from schedules import revisions
from schedules.models import Calendar, Revision, Schedule, State
from schedules.timetables import timetable_of


class ScheduleReplay(DeploymentReplay):
    noun = "schedule of"
    actions = [
        *(f"schedule.{verb}" for verb in ("add", "edit", "delete", "start", "stop", "pause", "resume", "run_as")),
        *("schedule.skip", "schedule.unskip", "integration.delete", "runtime.delete", "user.delete"),
    ]

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.deleted_users: set[str] = set()
        self.edited_while_on: set[str] = set()
        # By target and due time: when it was marked to skip, or None if the trail can't tell whether it still is.
        self.skips: dict[str, dict[str, datetime | None]] = defaultdict(dict)

    def follow(self, event: TrailEvent) -> None:
        self.follow_deletion(event)
        if event.action == "user.delete":
            self.deleted_users.add(event.target)
        elif event.action == "schedule.add":
            self.expected[event.target] = ExpectedState()
            self.expected[event.target].set(event, state=State.STOPPED.value)
            self.skips.pop(event.target, None)
        elif event.action == "schedule.delete":
            self.expected.pop(event.target, None)
        elif event.action == "schedule.edit":
            self.edited_while_on.add(event.target)
        elif "skipped" in event.changes:
            self._follow_skip(event)
        elif event.action.startswith("schedule.") and (expected := self.expected.get(event.target)):
            if state := event.after("state"):
                expected.set(event, state=state, paused_until=event.after("until"))
                self.edited_while_on.discard(event.target)
            if run_as := event.after("run_as"):
                expected.set(event, runs_as=run_as)

    def live(self) -> Iterator[tuple[str, Values]]:
        whose = ("integration_code", "runtime_code")
        newest = {row[:2]: row[2] for row in Revision.objects.values_list(*whose).annotate(Max("id"))}
        ever_ended = set(Revision.objects.filter(state=State.ENDED).values_list("deployment", flat=True))
        data_changed_at = data_versions.last_changed_at()
        schedules = revisions.with_related().select_related(
            "calendar", "deployment__integration", "deployment__runtime"
        )
        for schedule in schedules.defer("deployment__integration__draft").order_by("pk").iterator():
            target, revision, deployment = str(schedule), schedule.revision, schedule.deployment
            if expected := self.expected.get(target):
                self._follow_scheduler(expected, schedule, has_ended=schedule.pk in ever_ended)
                expected.values |= {
                    "revision": newest.get((deployment.integration.code, deployment.runtime.code)),
                    "calendar": revision.definition.get("calendar"),
                    "skipped_runs": self._skips_expected(schedule),
                }
                in_step = schedule.state == expected.values["state"]  # or that is the fault, which this would repeat
                expected.values["next_run"] = _next_run(schedule, data_changed_at) if in_step else UNKNOWN
                if not schedule.run_as and (not schedule.is_on or expected.values.get("runs_as") in self.deleted_users):
                    expected.values["runs_as"] = None
            yield target, _values(schedule)

    def _follow_skip(self, event: TrailEvent) -> None:
        marked, is_move = self.skips[event.target], event.before("skipped") and event.after("skipped")
        if (old := event.before("skipped")) and marked.get(old):
            del marked[old]
        for time in filter(None, (event.after("skipped") or "").split(", ")):
            # A skip can move onto one that is itself about to move, and then their entries can't be told apart.
            marked[time] = None if is_move and time in marked else event.at

    def _follow_scheduler(self, expected: ExpectedState, schedule: Schedule, *, has_ended: bool) -> None:
        """Accepts the revision's state, if the scheduler alone could have reached it from the state in the trail."""
        state, until = expected.values["state"], expected.values.get("paused_until")
        if state == State.STOPPED or (state == State.PAUSED and not until):
            return
        reachable = {State.STARTED, State.ENDED}
        if has_ended and str(schedule) in self.edited_while_on:
            reachable.add(State.STOPPED)  # as editing one that has ended leaves it
        if schedule.revision.state in reachable:
            expected.values |= {"state": schedule.revision.state, "paused_until": None}

    def _skips_expected(self, schedule: Schedule) -> list[str]:
        """A skip that is gone is expected only if it is yet to come, and no later revision can have dropped it."""
        coming = iso(schedule.next_due_at) if schedule.next_due_at else None
        return sorted(
            time
            for time, marked_at in self.skips[str(schedule)].items()
            if time in schedule.skips or (marked_at and marked_at >= schedule.revision.at and coming and time >= coming)
        )


def _values(schedule: Schedule) -> Values:
    return {
        "state": schedule.state,
        "paused_until": schedule.paused_until and iso(schedule.paused_until),
        "runs_as": schedule.run_as and schedule.run_as.username,
        "revision": schedule.revision_id,
        "calendar": schedule.calendar and schedule.calendar.code,
        "skipped_runs": sorted(schedule.skips),
        "next_run": schedule.next_due_at and iso(schedule.next_due_at),
    }


def _next_run(schedule: Schedule, data_changed_at: datetime | None) -> str | None:
    """Newer holiday or time zone data may give another time than the one that the scheduler worked out."""
    revision, last = schedule.revision, schedule.last_due_at or EPOCH
    if not schedule.is_on:
        return None
    if schedule.next_due_at and data_changed_at and data_changed_at >= max(revision.at, last):
        return UNKNOWN
    if revision.runs_on_start and last < revision.since:
        return iso(revision.since)
    time = timetable_of(revision).first_from(max(revision.since, last + SECOND))
    return iso(time) if time else None


class CalendarReplay(Replay):
    noun = "calendar"
    actions = ["calendar.add", "calendar.edit", "calendar.delete"]

    def live(self) -> Iterator[tuple[str, Values]]:
        return iter(Calendar.objects.order_by("id").values_list("code", "revision__definition"))

    def title(self, target: str) -> str:
        return super().title(self.expected.get(target, ExpectedState()).values.get("name") or target)
