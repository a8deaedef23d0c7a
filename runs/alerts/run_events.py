"""Alerts about runs that have just ended, stored in the transaction that ends them."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from django.db import connection, transaction
from django.db.models import Q, QuerySet

from console.db import bulk
from console.db.compiled_query import compiled_query
from console.flows.step import step_name
from console.integrations.labels.models import Label
from console.integrations.models import Deployment
from runs.alerts import incidents, scopes, streaks, wording
from runs.alerts.models import Alert, Condition, Rule
from runs.alerts.wording import AlertDraft, AlertTarget
from runs.failed_records import totals
from runs.failed_records.models import ItemState
from runs.models import Cause, Run, Status, Trigger

INTENDED = {Cause.PAUSE, Cause.HOLD, Cause.REQUEST, Cause.NOT_NEEDED}  # nobody needs telling of these skips
CONDITIONS = {*streaks.CONDITIONS, Condition.SKIPPED, Condition.SET_ASIDE, Condition.LATE}

logger = logging.getLogger(__name__)


def raise_alerts(runs: Sequence[Run]) -> None:
    # The one query when no rule cares. It fails only if the database does, so it needs no savepoint.
    rules = _rules_about({run.deployment_id or 0 for run in runs})
    try:
        if rules := [rule for rule in rules if CONDITIONS.intersection(rule.conditions)]:
            with transaction.atomic():
                _store(rules, runs)
    except Exception:
        if connection.needs_rollback:  # the runs' own transaction is lost too, and its owner must know
            raise
        logger.exception("No alerts could be raised about the runs %s.", [run.pk for run in runs])


@compiled_query
def _rules_about(deployment_ids: Any) -> QuerySet[Rule]:
    integrations = Deployment.objects.filter(pk__in=deployment_ids).values("integration")
    labels = Label.integrations.through.objects.filter(integration__in=integrations).values("label")
    return scopes.enabled().filter(
        Q(integration=None, label=None) | Q(integration__in=integrations) | Q(label__in=labels)
    )


def _store(rules: Sequence[Rule], runs: Sequence[Run]) -> None:
    by_code = defaultdict(list)
    for run in runs:
        by_code[run.integration_code].append(run)
    counts = streaks.RuleStreaks(runs)
    alerts: list[Alert] = []
    for rule, codes in scopes.covered(rules, by_code):
        own = [run for code in codes for run in by_code[code]]
        drafts = [each for run in own for each in _drafts_for(run)]
        if streaks.CONDITIONS.intersection(rule.conditions):
            drafts += [each for run in own for each in counts.count(rule, run)]
        alerts += [each.alert(rule) for each in drafts if each.condition in rule.conditions]
        if Condition.LATE in rule.conditions:
            incidents.begin(rule, Condition.LATE, dict(_started_late(own, rule)))
    counts.save()
    bulk.insert(alerts)


def _drafts_for(run: Run) -> Iterator[AlertDraft]:
    if run.status == Status.SKIPPED and run.cause not in INTENDED:
        yield wording.skipped(run)
    if by_step := [(step_name(step), step["set_aside"]) for step in run.steps if step.get("set_aside")]:
        waiting = {total.state: total.records for total in totals.unsettled(run.deployment_id or 0)}
        yield wording.set_aside(run, by_step, sum(waiting.values()), waiting.get(ItemState.UNKNOWN, 0))


def _started_late(runs: Sequence[Run], rule: Rule) -> Iterator[tuple[int, AlertDraft]]:
    """A run that makes up for an outage may come and go before `watching` has seen it."""
    allowance = rule.allowance(Condition.LATE)
    for run in runs:
        due, started = run.due_at, run.started_at
        if run.trigger == Trigger.SCHEDULE and due and started and started - (run.waited_until or due) >= allowance:
            yield run.deployment_id or 0, wording.late(AlertTarget.of(run), due, started, started)
