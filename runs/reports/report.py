"""“Did everything run?” for a period."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import tzinfo
from itertools import chain

from django.utils import timezone
from pydantic import Field

from console.audit import retention_cutoff, rewinds
from console.audit_reading import lookups, names
from console.audit_reading.filters import Typed
from console.common.errors import Invalid
from console.db import columns
from console.integrations.models import Deployment
from runs.reports import data_versions, evidence, reconciling
from runs.reports.evidence import ReportSubject
from runs.reports.outcomes import FLAGGED, Outcome, ReportLine
from runs.reports.period import ReportPeriod
from schedules.models import Revision

MAX_LISTED = 500
_NO_OUTCOMES = dict.fromkeys(Outcome.values, 0)


class Question(ReportPeriod):
    integration: Typed | None = Field(default=None, description="Its name or code, even if deleted. Left out, all.")


@dataclass
class ScheduleTotal:
    integration: str
    integration_name: str
    runtime: str
    runtime_name: str
    deleted: bool
    due: int
    flagged: int
    outcomes: dict[str, int]
    deadlines_met: int = 0
    deadlines_missed: int = 0
    releases: int = 0


@dataclass
class Summary:
    totals: list[ScheduleTotal] = field(default_factory=list)
    flagged: list[ReportLine] = field(default_factory=list)
    exceptions: list[ReportLine] = field(default_factory=list)  # whatever else was not simply on time
    missed_deadlines: list[ReportLine] = field(default_factory=list)
    releases: list[ReportLine] = field(default_factory=list)
    unlisted: int = 0  # lines beyond the most that a list holds

    def note(self, line: ReportLine, listed: list[ReportLine]) -> None:
        if len(listed) < MAX_LISTED:
            listed.append(line)
        else:
            self.unlisted += 1


class Report:
    def __init__(self, question: Question, zone: tzinfo) -> None:
        self.now, self.integration = timezone.now(), question.integration
        self.since, self.until = question.bounds(self.now, zone)
        self.notes = []
        if (pruned_before := retention_cutoff.current()) and pruned_before > self.since:
            self.since = pruned_before
            when = f"{pruned_before.astimezone(zone):%Y-%m-%d %H:%M %Z}"
            self.notes.append(
                f"Runs from before {when} have been deleted for their age, so the report says nothing of them."
            )
        self.notes += data_versions.changes_since(self.since)
        self.notes += [
            f"Until {rewind.at.astimezone(zone):%Y-%m-%d %H:%M %Z} the clock was ahead, as far as "
            f"{rewind.wrong_time.astimezone(zone):%Y-%m-%d %H:%M %Z}. What it ran or skipped early is in history but "
            "not in this report, since those times fell due again."
            for rewind in rewinds.overlapping(self.since, self.until)
        ]
        self.names = self._subjects()
        self.about = sorted({name for name, _ in self.names.values()}) if self.integration else []

    def lines(self) -> Iterator[ReportLine]:
        return chain.from_iterable(lines for _, lines in self._by_subject(brief=False))

    def summary(self) -> Summary:
        summary = Summary()
        for subject, lines in self._by_subject(brief=True):
            counts = _NO_OUTCOMES.copy()
            due = met = missed = releases = 0
            for line in lines:
                due += line.times
                counts[line.outcome] += line.times or 1
                if line.outcome is not Outcome.ON_TIME:
                    summary.note(line, summary.flagged if line.outcome in FLAGGED else summary.exceptions)
                met += line.deadlines_met
                if line.deadlines_missed:
                    missed += line.deadlines_missed
                    summary.note(line, summary.missed_deadlines)
                if line.released_by:
                    releases += 1
                    summary.note(line, summary.releases)
            if any(counts.values()):
                flagged = sum(map(counts.__getitem__, FLAGGED))
                name, runtime_name = self.names[subject]
                whose = subject.integration, name, subject.runtime, runtime_name
                is_deleted = subject.deployment is None
                summary.totals.append(ScheduleTotal(*whose, is_deleted, due, flagged, counts, met, missed, releases))
        return summary

    def _by_subject(self, *, brief: bool) -> Iterator[tuple[ReportSubject, Iterator[ReportLine]]]:
        subjects = list(self.names) if self.since <= self.until else []
        for each in evidence.gather(subjects, self.since, self.until):
            titles = self.names[each.subject]
            yield each.subject, reconciling.lines(each, titles, self.since, self.until, self.now, brief=brief)

    def _subjects(self) -> dict[ReportSubject, tuple[str, str]]:
        """Each with its name and its runtime's. One with no schedule counts too, as history may show it as due."""
        revisions, deployments = Revision.objects.all(), Deployment.objects.all()
        if self.integration:
            if not (found := lookups.named(names.INTEGRATION, self.integration)).codes:
                raise Invalid.at("integration", found.why_none)
            revisions = revisions.filter(integration_code__in=found.codes)
            deployments = deployments.filter(integration__code__in=found.codes)
        scheduled = columns.read(revisions.distinct(), ["integration_code", "runtime_code", "deployment"])
        deployed = columns.read(deployments, ["integration__code", "runtime__code", "id"])
        subjects = dict.fromkeys(chain(zip(*deployed, strict=True), zip(*scheduled, strict=True)))
        if self.integration and not subjects:
            raise Invalid.at("integration", f"“{self.integration}” has been deleted, and never had a schedule.")
        integrations = names.NameHistory(names.INTEGRATION, found.codes if self.integration else None)
        runtimes = names.NameHistory(names.RUNTIME)
        titles = {
            ReportSubject(code, runtime, deployment): (
                integrations.of(code, deleted=not deployment),
                runtimes.of(runtime),
            )
            for code, runtime, deployment in subjects
        }
        return dict(sorted(titles.items(), key=_by_name))


def _by_name(titled: tuple[ReportSubject, tuple[str, str]]) -> tuple[str, str, str, int]:
    (code, runtime, deployment), (name, _) = titled
    return name.casefold(), code, runtime, deployment or 0
