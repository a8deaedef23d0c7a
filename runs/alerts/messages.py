"""One message for any number of alerts."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from textwrap import shorten

from django.conf import settings
from django.db.models import QuerySet
from django.urls import reverse

from console.flows.messages import Notification
from runs.alerts import streaks, wording
from runs.alerts.models import Alert, Condition, Rule

TOPIC = ["condition", "integration_code", "runtime_code"]  # alerts that agree in these repeat each other
MAX_LINES = 15
LONGEST_LINE = 300


def about(alerts: QuerySet[Alert]) -> Notification | None:
    # By topic, the newest alert of each event, since two rules may have raised the same one.
    topics: dict[tuple[str, ...], dict[int | None, int]] = defaultdict(dict)
    for pk, run_id, subject, *topic in alerts.order_by("id").values_list("pk", "run_id", "subject", *TOPIC).iterator():
        if topic[0] == Condition.EMERGENCY_ACCESS:
            topic.append(subject)  # so that one person's sign-in does not hide another's
        topics[tuple(topic)][run_id] = pk
    totals: Counter[str] = Counter()
    for (condition, *_), events in topics.items():
        totals[condition] += len(events)
    current = [events for topic, events in topics.items() if not _has_failed_since(topic, topics)]
    # The rarest are listed, so that one new failure is not lost among those that repeat.
    counts = {max(events.values()): len(events) for events in sorted(current, key=len)[:MAX_LINES]}
    if not (listed := list(Alert.objects.filter(pk__in=counts).order_by("id"))):
        return None
    if totals.total() == 1:
        return _single(listed[0])
    lines = [_line(alert, counts[alert.pk]) for alert in listed]
    if more := totals.total() - sum(counts.values()):
        lines.append(f"And {more:,} more, which the Alerts page lists.")
    kinds = ", ".join(f"{Condition(kind).label} ({count:,})" for kind, count in totals.most_common())
    # Where they tell one integration's story, the subject is how it stands now.
    is_one_story = len(topics) == 1 or (len({topic[1:] for topic in topics}) == 1 and set(totals) <= streaks.CONDITIONS)
    subject, path = (listed[-1].subject, listed[-1].path) if is_one_story else (kinds, reverse("alerts"))
    return Notification("\n\n".join(lines), f"{totals.total():,} alerts: {subject}", link=_link(path))


def announcing_a_pause(message: Notification, until: datetime) -> Notification:
    """Says that rate limiting begins, so that nobody takes the silence for good news."""
    pause = f"After so many messages, alerts wait until {wording.moment(until)}, unless something fails or recovers."
    return replace(message, text=f"{message.text}\n\n{pause}")


def test_of(rule: Rule, username: str) -> Notification:
    text = f"{username} sent this to test the alert rule “{rule.name}”. Nothing is wrong."
    return Notification(text, "A test of Tickwell's alerts", link=_link(reverse("alert-rules")))


def _has_failed_since(topic: tuple[str, ...], topics: Mapping[tuple[str, ...], dict[int | None, int]]) -> bool:
    """Whether this is a recovery after which the integration has failed again. Such a one is left out."""
    condition, *where = topic
    if condition != Condition.RECOVERED:
        return False
    failures = [topics.get((kind, *where), {}) for kind in (Condition.FAILED, Condition.INTERRUPTED)]
    return max((pk for events in failures for pk in events.values()), default=0) > max(topics[topic].values())


def _single(alert: Alert) -> Notification:
    run = f"\n\nThis is run {alert.run_id} in Track Instances." if alert.run_id else ""
    return Notification(alert.text + run, alert.subject, link=_link(alert.path))


def _line(alert: Alert, count: int) -> str:
    newest = f"The newest of {count:,}: " * (count > 1)
    where = _link(alert.path) or (f"Run {alert.run_id}" if alert.run_id else "")
    return f"{newest}{alert.subject}. {shorten(alert.text, LONGEST_LINE, placeholder=' …')}\n{where}".strip()


def _link(path: str) -> str:
    """Only TICKWELL_URL says where people reach Tickwell, and a guess would lead them astray."""
    return settings.PUBLIC_URL and settings.PUBLIC_URL + path
