"""One message for any number of alerts."""

from collections import Counter, defaultdict
from textwrap import shorten

from django.conf import settings
from django.db.models import QuerySet
from django.urls import reverse

from console.flows.messages import Message
from runs.alerts.models import Alert, Condition, Rule

TOPIC = ["condition", "integration_code", "runtime_code"]  # alerts that agree in these repeat each other
MOST_LINES = 15
LONGEST_LINE = 300


def about(alerts: QuerySet[Alert]) -> Message | None:
    # By topic, the newest alert of each event, since two rules may have raised the same one.
    topics: dict[tuple[str, ...], dict[int | None, int]] = defaultdict(dict)
    for pk, run_id, *topic in alerts.order_by("id").values_list("pk", "run_id", *TOPIC).iterator():
        topics[tuple(topic)][run_id] = pk
    totals: Counter[str] = Counter()
    for (condition, *_), events in topics.items():
        totals[condition] += len(events)
    # The rarest are listed, so that one new failure is not lost among those that repeat.
    counts = {max(events.values()): len(events) for events in sorted(topics.values(), key=len)[:MOST_LINES]}
    if not (listed := list(Alert.objects.filter(pk__in=counts).order_by("id"))):
        return None
    if totals.total() == 1:
        return _single(listed[0])
    lines = [_line(alert, counts[alert.pk]) for alert in listed]
    if more := totals.total() - sum(counts.values()):
        lines.append(f"And {more:,} more, which the Alerts page lists.")
    kinds = ", ".join(f"{Condition(kind).label} ({count:,})" for kind, count in totals.most_common())
    if len(topics) == 1:
        return Message(lines[0], f"{totals.total():,} alerts: {listed[0].subject}", link=_link(listed[0].path))
    return Message("\n\n".join(lines), f"{totals.total():,} alerts: {kinds}", link=_link(reverse("alerts")))


def test_of(rule: Rule, username: str) -> Message:
    text = f"{username} sent this to test the alert rule “{rule.name}”. Nothing is wrong."
    return Message(text, "A test of Tickwell's alerts", link=_link(reverse("alert-rules")))


def _single(alert: Alert) -> Message:
    run = f"\n\nThis is run {alert.run_id} in Track Instances." if alert.run_id else ""
    return Message(alert.text + run, alert.subject, link=_link(alert.path))


def _line(alert: Alert, count: int) -> str:
    newest = f"The newest of {count:,}: " * (count > 1)
    where = _link(alert.path) or (f"Run {alert.run_id}" if alert.run_id else "")
    return f"{newest}{alert.subject}. {shorten(alert.text, LONGEST_LINE, placeholder=' …')}\n{where}".strip()


def _link(path: str) -> str:
    """Only TICKWELL_URL says where people reach Tickwell, and a guess would lead them astray."""
    return settings.PUBLIC_URL and settings.PUBLIC_URL + path
