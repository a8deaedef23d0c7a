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
from runs.reports import evidence, packages, reconciling
from runs.reports.evidence import Subject
from runs.reports.outcomes import FLAGGED, Line, Outcome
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
    integration_name: str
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
        self.names = self._subjects()

    def lines(self) -> Iterator[Line]:
        return (line for _, lines in self._by_subject() for line in lines)

    def summary(self) -> Summary:
        summary = Summary()
        for subject, lines in self._by_subject():
            counts: Counter[Outcome] = Counter()
            due = 0
            for line in lines:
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
                names = subject.integration, self.names[subject], subject.runtime
                summary.totals.append(ScheduleTotal(*names, subject.deployment is None, due, flagged, outcomes))
        return summary

    def _by_subject(self) -> Iterator[tuple[Subject, Iterator[Line]]]:
        subjects = list(self.names) if self.since <= self.until else []
        for each in evidence.gather(subjects, self.since, self.until):
            name = self.names[each.subject]
            yield each.subject, reconciling.lines(each, name, self.since, self.until, self.now - GRACE)

    def _subjects(self) -> dict[Subject, str]:
        """With their names. Those that never had a schedule too, as history could still claim that they were due."""
        revisions, deployments = Revision.objects.all(), Deployment.objects.all()
        if wanted := (self.integration or "").strip():
            revisions = revisions.filter(integration_code__iexact=wanted)
            deployments = deployments.filter(integration__code__iexact=wanted)
        scheduled = revisions.values_list("integration_code", "runtime_code", "deployment").distinct()
        deployed = deployments.values_list("integration__code", "runtime__code", "id", "integration__name")
        names = {Subject(*each): each[0] for each in scheduled}  # a deleted one goes by its code
        names |= {Subject(code, runtime, pk): name for code, runtime, pk, name in deployed}
        if wanted and not names:
            raise Invalid.at("integration", f"No integration with the code “{self.integration}” ever had a schedule.")
        in_order = sorted(names, key=lambda each: (names[each].casefold(), *each[:2], each.deployment or 0))
        return {subject: names[subject] for subject in in_order}


def month_of(time: datetime, zone: tzinfo) -> datetime:
    return time.astimezone(zone).replace(day=1, hour=0, minute=0, second=0, microsecond=0)
