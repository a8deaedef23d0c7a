"""“Did everything run?” for a period."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, tzinfo

from django.utils import timezone
from ninja import Field, Schema

from console.audit import horizon
from console.errors import Invalid
from console.integrations.models import Deployment
from console.times import EPOCH, Instant, PeriodEnd
from runs.reports import packages
from runs.reports.outcomes import FLAGGED, Line, Outcome
from runs.reports.reconciling import Subject
from runs.scheduler.policies import GRACE
from schedules.models import Revision

MOST_LISTED = 500


class Question(Schema):
    integration: str | None = Field(default=None, description="Its code. A deleted one will do. Left out, all.")
    since: Instant | None = Field(default=None, description="Left out, the start of the month that `until` is in.")
    until: PeriodEnd | None = Field(default=None, description="Included. Left out, now.")


@dataclass
class ScheduleTotal:
    integration: str
    runtime: str
    deleted: bool
    due: int
    flagged: int
    outcomes: dict[str, int]


@dataclass
class Summary:
    totals: list[ScheduleTotal] = field(default_factory=list)
    flagged: list[Line] = field(default_factory=list)
    exceptions: list[Line] = field(default_factory=list)  # whatever else was not simply on time
    unlisted: int = 0  # lines beyond the most that either list holds


class Report:
    def __init__(self, question: Question, zone: tzinfo) -> None:
        self.now, self.integration = timezone.now(), question.integration
        self.until = max(min(question.until or self.now, self.now), EPOCH)
        self.since = max(question.since or month_of(self.until, zone), EPOCH)
        if self.since > self.until:
            raise Invalid.at("since", "The period must start before it ends, and can't start in the future.")
        self.notes = []
        if (pruned_before := horizon.current()) and pruned_before > self.since:
            self.since = pruned_before
            when = f"{pruned_before.astimezone(zone):%Y-%m-%d %H:%M %Z}"
            self.notes.append(f"Runs from before {when} have been pruned, so the report says nothing of them.")
        self.notes += packages.changes_since(self.since)
        self.subjects = self._subjects()

    def lines(self) -> Iterator[Line]:
        return (line for subject in self.subjects for line in self._lines_of(subject))

    def summary(self) -> Summary:
        summary = Summary()
        for subject in self.subjects:
            counts: Counter[Outcome] = Counter()
            due = 0
            for line in self._lines_of(subject):
                due += line.times
                counts[line.outcome] += line.times or 1
                if line.outcome is not Outcome.ON_TIME:
                    listed = summary.flagged if line.outcome in FLAGGED else summary.exceptions
                    if len(listed) < MOST_LISTED:
                        listed.append(line)
                    else:
                        summary.unlisted += 1
            if counts:
                flagged = sum(counts[outcome] for outcome in FLAGGED)
                outcomes = {outcome.value: counts[outcome] for outcome in Outcome}
                is_deleted = subject.deployment is None
                summary.totals.append(
                    ScheduleTotal(subject.integration, subject.runtime, is_deleted, due, flagged, outcomes)
                )
        return summary

    def _lines_of(self, subject: Subject) -> Iterator[Line]:
        return subject.lines(self.since, self.until, self.now - GRACE) if self.since <= self.until else iter([])

    def _subjects(self) -> list[Subject]:
        """Those that never had a schedule too, as history could still claim that they were due."""
        revisions, deployments = Revision.objects.all(), Deployment.objects.all()
        if wanted := (self.integration or "").strip():
            revisions = revisions.filter(integration_code__iexact=wanted)
            deployments = deployments.filter(integration__code__iexact=wanted)
        found = {
            *revisions.values_list("integration_code", "runtime_code", "deployment").distinct(),
            *deployments.values_list("integration__code", "runtime__code", "id"),
        }
        subjects = [Subject(*each) for each in found]
        if wanted and not subjects:
            raise Invalid.at("integration", f"No integration with the code “{self.integration}” ever had a schedule.")
        return sorted(subjects, key=lambda each: (each.integration.lower(), each.runtime, each.deployment or 0))


def month_of(time: datetime, zone: tzinfo) -> datetime:
    return time.astimezone(zone).replace(day=1, hour=0, minute=0, second=0, microsecond=0)
