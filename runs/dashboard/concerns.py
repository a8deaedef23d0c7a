"""A concern is an item of the Dashboard's Needs attention list. These are the kinds, and the query for each."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple
from zlib import crc32

from django.db.models import Max, Min, OuterRef, Subquery, Sum
from django.db.models.functions import Lower
from django.urls import reverse

from console.common.wording import counted, day
from console.connections import pgp_keys
from console.integrations.models import Deployment
from console.runtimes import on_runtime, runtime_query
from runs.alerts import destinations
from runs.alerts.models import Alert
from runs.approvals.models import Change
from runs.dashboard.models import Incident, Review, Streak
from runs.failed_records import totals
from runs.failed_records.models import FailedRecord, ItemState
from runs.models import NOT_BEGUN, Cause, Run, Status
from runs.policies.timing import GRACE
from runs.runtimes import clock, overdue
from runs.upcoming import outlook
from schedules.models import Schedule

LONG_PAUSE = timedelta(days=3)
NAMES = ["integration__code", "integration__name", "runtime__code"]
OF_DEPLOYMENT = ["deployment", *(f"deployment__{name}" for name in NAMES)]


class ConcernKind(NamedTuple):
    label: str
    tone: str
    icon: str = ""


KINDS = {
    "emergency": ConcernKind("Emergency change", "bad", "triangle-alert"),  # only a review clears it
    "alerts": ConcernKind("Alerts not sent", "bad", "bell-off"),
    "failing": ConcernKind("Failing", "bad"),
    "blocked": ConcernKind("Blocked", "bad", "lock"),
    "failed_ad_hoc": ConcernKind("Ad hoc run failed", "bad"),
    "unknown": ConcernKind("Outcome unknown", "bad", "circle-dashed"),
    "missed": ConcernKind("Missed", "warn", "skip-forward"),
    "set_aside": ConcernKind("Set aside", "warn"),
    "late": ConcernKind("Late", "warn", "hourglass"),
    "key": ConcernKind("Key expiry", "warn", "lock"),
    "outdated": ConcernKind("Needs correcting", "warn", "pencil"),
    "paused": ConcernKind("Long paused", "warn", "pause"),
}


class ConcernSubject(NamedTuple):
    """A deployment, a connection, or for alerts a destination."""

    key: int
    integration: str | None
    name: str
    runtime: str | None
    connection: str | None = None

    def __str__(self) -> str:
        """As the audit trail names a deployment."""
        return on_runtime(self.integration or self.name, self.runtime)


class Concern(NamedTuple):
    kind: str
    subject: ConcernSubject
    occurrence: object  # differs when it happens again, which an acknowledgement must not hide
    since: datetime | None
    text: str
    page: str | int  # the name of an address, or a run's id
    is_incident: bool = False  # acknowledging it ends it
    editor: str = ""  # the name of the address where it is corrected

    @property
    def id(self) -> str:
        return f"{self.kind}-{self.subject.key}-{self.occurrence}"

    @property
    def url(self) -> str:
        if self.kind == "emergency":
            return reverse("change", args=[self.subject.key])
        return reverse("run", args=[self.page]) if isinstance(self.page, int) else self._address(self.page)

    @property
    def fix_url(self) -> str | None:
        return self._address(self.editor) if self.editor else None

    def _address(self, name: str) -> str:
        code = self.subject.integration or self.subject.connection
        return reverse(name, args=[code] if code else [], query=runtime_query(self.subject.runtime))


def find(reviews: list[Review]) -> list[Concern]:
    """Rows are read as tuples, since in a bad hour there is one for every integration."""
    now, now_blocked = clock.now(), list(blocked())
    of_runs = [*_streaks(), *_failed_records(), *_incidents(), *_were_blocked(now_blocked), *_late(now)]
    return [*_emergencies(), *_alerts(), *now_blocked, *of_runs, *_keys(now), *_outdated(reviews), *_paused(now)]


def _emergencies() -> Iterator[Concern]:
    rows = Change.objects.unreviewed().order_by("id").values_list("pk", "title", "decided_by", "decided_at", "comment")
    for pk, title, by, since, reason in rows:
        text = f"{by} applied it without approval, and someone else must review it. Reason: {reason}"
        yield Concern("emergency", ConcernSubject(pk, None, title, None), pk, since, text, "change")


def _alerts() -> Iterator[Concern]:
    newest = Alert.objects.filter(rule__destination=OuterRef("pk"), attempts__gt=0).order_by("-id").values("id")[:1]
    failing = destinations.in_trouble()
    for pk, name, problem, alert in failing.values_list("pk", "connection__name", "problem", Subquery(newest)):
        yield Concern("alerts", ConcernSubject(pk, None, name, None), alert, None, problem, "alerts")


def _streaks() -> Iterator[Concern]:
    streaks = Streak.objects.filter(deployment__version__isnull=False).order_by("-latest_run")
    rows = streaks.values_list("runs", "since", "latest_run", "reason", *OF_DEPLOYMENT)
    for runs, since, run, reason, *subject in rows:
        text = f"{counted(runs, 'run')} in a row. {reason}" if runs > 1 else reason
        yield Concern("failing" if runs else "set_aside", ConcernSubject(*subject), run, since, text, run)


def _failed_records() -> Iterator[Concern]:
    by_oldest = {total.oldest: total for total in totals.unsettled()}
    rows = FailedRecord.objects.filter(pk__in=by_oldest).order_by("-pk").values_list("pk", "created_at", *OF_DEPLOYMENT)
    for oldest, since, *subject in rows:
        total = by_oldest[oldest]
        if total.state == ItemState.UNKNOWN:
            kind, text = "unknown", f"Someone must say whether {counted(total.records)} arrived."
        else:
            kind, text = "set_aside", f"{counted(total.records, 'failed record')} still to settle."
        yield Concern(kind, ConcernSubject(*subject), f"{total.newest}.{total.records}", since, text, "failed")


def blocked() -> Iterator[Concern]:
    if not (obstacles := outlook.blocked()):
        return
    rows = Schedule.objects.order_by("pk").values_list("revision", "last_due_at", *OF_DEPLOYMENT)
    for revision, last_due_at, *subject in rows:
        if obstacle := obstacles.get(subject[0]):
            occurrence = crc32(f"{revision} {last_due_at} {obstacle.reason}".encode())
            yield Concern("blocked", ConcernSubject(*subject), occurrence, None, obstacle.reason, "schedule")


def _were_blocked(now_blocked: list[Concern]) -> Iterator[Concern]:
    """Access is back, but the latest due times were lost for want of it."""
    still = {concern.subject.key for concern in now_blocked}
    latest = Run.objects.filter(pk__in=Schedule.objects.exclude(open_entry=None).values("open_entry"))
    lost = latest.filter(cause__in=[Cause.USER_LOCKED, Cause.USER_DELETED, Cause.LOST_ACCESS]).order_by("-id")
    for run, since, times, *subject in lost.values_list("pk", "due_at", "covers", *OF_DEPLOYMENT):
        if subject[0] not in still:
            text = f"{counted(times, 'run')} did not take place while the schedule was blocked."
            yield Concern("missed", ConcernSubject(*subject), f"{run}.{times}", since, text, run)


def _incidents() -> Iterator[Concern]:
    """Those of one kind and deployment are one concern."""
    groups = Incident.objects.values("kind", "deployment").annotate(latest=Max("run"))
    reasons = dict(Run.objects.filter(pk__in=groups.values("latest")).values_list("pk", "reason"))
    rows = Incident.objects.values_list("kind", *OF_DEPLOYMENT).annotate(
        latest=Max("run"), since=Min("at"), total=Sum("times")
    )
    for kind, *subject, run, since, times in rows.order_by("-latest"):
        if kind == Incident.Kind.MISSED:
            text = f"{counted(times, 'run')} did not take place. {reasons.get(run, '')}"
        else:
            text = f"{counted(times, 'run')} failed. The latest: " * (times > 1) + reasons.get(run, "")
        yield Concern(kind, ConcernSubject(*subject), f"{run}.{times}", since, text, run, is_incident=True)


def _late(now: datetime) -> Iterator[Concern]:
    runs = overdue.runs(now - GRACE).filter(status__in=NOT_BEGUN).order_by("id")
    for run, state, due_at, *subject in runs.values_list("pk", "status", "due_at", *OF_DEPLOYMENT):
        why = "an earlier run is still going" if state == Status.WAITING else "no worker has taken it"
        yield Concern("late", ConcernSubject(*subject), run, due_at, f"A run is overdue: {why}.", run)
    unfired = overdue.schedules(now - GRACE).order_by("next_due_at")
    for due_at, *subject in unfired.values_list("next_due_at", *OF_DEPLOYMENT):
        text = "A run is overdue: no scheduler has dealt with it."
        yield Concern("late", ConcernSubject(*subject), int(due_at.timestamp()), due_at, text, "schedule")


def _keys(now: datetime) -> Iterator[Concern]:
    """A warning that was acknowledged comes back when the key has expired."""
    for connection, (whose, key, fault, _) in pgp_keys.expiring(now):
        runtime = connection.runtime.code if connection.runtime else None
        subject = ConcernSubject(connection.pk, None, connection.name, runtime, connection.code)
        ends = None if fault else key.expires_at
        state = f"expires on {day(ends)}. After that, runs" if ends else f"{fault}, so runs"
        text = f"{whose} {state} that use it fail."
        occurrence = crc32(f"{runtime} {key.fingerprint} {text}".encode())
        yield Concern("key", subject, occurrence, None, text, "connection")


def _outdated(reviews: list[Review]) -> Iterator[Concern]:
    if not (found := {review.pk: review for review in reviews}):
        return
    rows = Deployment.objects.order_by(Lower("integration__name")).values_list("pk", *NAMES)
    for subject in (ConcernSubject(*row) for row in rows):
        if (review := found.get(subject.key)) and review.of_version:
            text = f"Its active version no longer passes Tickwell's checks. {review.of_version}"
            yield Concern("outdated", subject, f"v{review.version_id}", None, text, "integration", editor="design")
        if review and review.of_schedule:
            text = f"Its schedule no longer passes Tickwell's checks. {review.of_schedule}"
            yield Concern("outdated", subject, f"s{review.revision_id}", None, text, "schedule", editor="schedule-edit")


def _paused(now: datetime) -> Iterator[Concern]:
    paused = Schedule.objects.filter(paused_at__lt=now - LONG_PAUSE).order_by("paused_at")
    for since, reason, *subject in paused.values_list("paused_at", "pause_reason", *OF_DEPLOYMENT):
        text = reason or "No reason was given."
        yield Concern("paused", ConcernSubject(*subject), int(since.timestamp()), since, text, "schedule")
