"""Sends stored alerts: new ones within seconds, repeats in a summary, and retries of those that could not be sent."""

import logging
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import datetime, timedelta

from django.db import connection, transaction
from django.db.models import F, Max, Min, Q, QuerySet
from django.utils import timezone

from console.db import bulk, recovery
from console.db.recovery import is_outage
from runs.alerts import messages, sending
from runs.alerts.models import Alert, AlertState, Destination
from runs.alerts.sending import SendResult

LULL = timedelta(seconds=3)  # alerts that come closer together than this go in one message
LONGEST_GATHERING = timedelta(seconds=30)
SUMMARY_EVERY = timedelta(minutes=15)
BURST, AFTER_BURST = 4, timedelta(minutes=5)  # that many messages within SUMMARY_EVERY bring this pause
HEAD_START = AFTER_BURST - LONGEST_GATHERING  # how much sooner that pause ends for a change of state
FIRST_RETRY, SLOWEST_RETRY = timedelta(seconds=10), timedelta(minutes=15)
GIVE_UP_AFTER, MIN_ATTEMPTS = timedelta(days=3), 10  # longer than a weekend, and not just because Tickwell was off
LEASE = timedelta(seconds=2 * sending.SECONDS)  # when it lapses, whoever was sending has died
SENDERS = 8

logger = logging.getLogger(__name__)


class AlertDispatcher:
    """Sends to each destination in a thread of a pool, so that a server that doesn't answer holds up no other."""

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(SENDERS, "alerts")
        self._sending: dict[int, Future[None]] = {}  # by destination

    def send_due(self) -> None:
        self._sending = {pk: future for pk, future in self._sending.items() if not future.done()}
        for pk in set(due()) - self._sending.keys():
            self._sending[pk] = self._pool.submit(self._send, pk)

    def close(self) -> None:
        """Waits for the messages that are on their way, so that they are recorded as sent."""
        self._pool.shutdown(cancel_futures=True)

    def _send(self, destination_id: int) -> None:
        try:
            deliver(destination_id)
        except Exception as error:
            recovery.recover_from(error)
        connection.close()


def due() -> list[int]:
    """The destinations that may have something to be sent."""
    now = timezone.now()
    waiting = Alert.objects.filter(due_at__lte=now).values("rule__destination")
    return list(_free(now).filter(pk__in=waiting).values_list("pk", flat=True))


def deliver(destination_id: int) -> None:
    if not (destination := _claim(destination_id)):
        return
    claimed = _alerts_for(destination_id).filter(state=AlertState.SENDING)
    try:
        message, now = messages.about(claimed), timezone.now()
        if message and _sent_lately(destination_id, now) + 1 >= BURST:
            message = messages.announcing_a_pause(message, now + AFTER_BURST)
        attempt = sending.attempt(destination, message) if message else SendResult(True, "")
    except Exception as error:
        if is_outage(error):
            raise
        logger.exception("Alerts can't be sent by the connection %s.", destination)
        attempt = SendResult(False, "Tickwell met a fault of its own, which the scheduler's log describes.")
    _record(destination, claimed, attempt)


def retry_now(destination: Destination) -> None:
    """Something may have been fixed, so what has failed is tried again at once."""
    now = timezone.now()
    Destination.objects.filter(pk=destination.pk, failures__gt=0).update(quiet_until=now, failures=0, problem="")
    _alerts_for(destination.pk).filter(state=AlertState.RETRYING).update(due_at=now)


def _free(now: datetime) -> QuerySet[Destination]:
    """Those that no scheduler is sending to, and that are not backing off or rate limited."""
    changes = Alert.objects.filter(state=AlertState.WAITING, is_change=True).values("rule__destination")
    has_change = Q(failures=0, quiet_until__lte=now + HEAD_START, pk__in=changes)
    return Destination.objects.filter(Q(quiet_until__lte=now) | has_change, claimed_until__lte=now)


def _alerts_for(destination_id: int) -> QuerySet[Alert]:
    return Alert.objects.filter(rule__destination=destination_id)


def _sent_lately(destination_id: int, now: datetime) -> int:
    """How many messages went there within SUMMARY_EVERY."""
    return _alerts_for(destination_id).filter(sent_at__gt=now - SUMMARY_EVERY).values("sent_at").distinct().count()


@transaction.atomic
def _claim(destination_id: int) -> Destination | None:
    """If it is time for a message, leases the destination to this scheduler and marks its unsent alerts as sending."""
    now, alerts = timezone.now(), _alerts_for(destination_id)
    free = _free(now).select_related("connection").select_for_update(of=["self"], no_key=True, skip_locked=True)
    if not (destination := free.filter(pk=destination_id).first()):
        return None
    _hold_repeats(alerts, now)
    raised = alerts.filter(due_at__lte=now).aggregate(first=Min("raised_at"), last=Max("raised_at"))
    if not raised["first"] or (now - raised["last"] < LULL and now - raised["first"] < LONGEST_GATHERING):
        return None
    destination.claimed_until = now + LEASE
    destination.save(update_fields=["claimed_until"])
    alerts.filter(due_at__isnull=False).update(state=AlertState.SENDING, due_at=now, attempts=F("attempts") + 1)
    return destination


def _hold_repeats(alerts: QuerySet[Alert], now: datetime) -> None:
    """An alert that repeats a recent one waits for the next summary, unless the state has changed since."""
    fresh = list(alerts.filter(state=AlertState.WAITING, is_change=False).values_list("pk", *messages.TOPIC))
    lately = alerts.filter(sent_at__gt=now - SUMMARY_EVERY).values_list(*messages.TOPIC).annotate(Max("sent_at"))
    told = {tuple(topic): sent_at for *topic, sent_at in lately} if fresh else {}
    repeats = [
        Alert(pk=pk, state=AlertState.HELD, due_at=sent_at + SUMMARY_EVERY)
        for pk, *topic in fresh
        if (sent_at := told.get(tuple(topic)))
    ]
    bulk.update(repeats, ["state", "due_at"])


@transaction.atomic
def _record(destination: Destination, claimed: QuerySet[Alert], attempt: SendResult) -> None:
    now = timezone.now()
    own = Destination.objects.filter(pk=destination.pk, claimed_until=destination.claimed_until)
    if not own.update(claimed_until=now):
        return  # this process froze, and another has taken over
    if attempt.ok:
        claimed.update(state=AlertState.SENT, due_at=None, sent_at=now, outcome=attempt.outcome)
        is_burst = _sent_lately(destination.pk, now) >= BURST
        problem = attempt.outcome if attempt.missed_some else ""
        after = {"quiet_until": now + AFTER_BURST * is_burst, "failures": 0, "problem": problem}
    else:
        wait = min(FIRST_RETRY * 2 ** min(destination.failures, 10), SLOWEST_RETRY)
        again = now + max(wait, timedelta(seconds=attempt.asked_to_wait))
        too_old = claimed.filter(raised_at__lt=now - GIVE_UP_AFTER, attempts__gte=MIN_ATTEMPTS)
        too_old.update(state=AlertState.NOT_SENT, due_at=None, outcome=attempt.outcome)
        claimed.update(state=AlertState.RETRYING, due_at=again, outcome=attempt.outcome)
        after = {"quiet_until": again, "failures": destination.failures + 1, "problem": attempt.outcome}
    Destination.objects.filter(pk=destination.pk).update(**after)
