"""Counts failures in a row, for each rule and deployment. Whoever ends a run locks its deployment, so none race."""

from collections.abc import Iterator, Sequence
from typing import Any

from django.db.models import QuerySet

from console.db import bulk
from console.db.compiled_query import compiled_query
from runs import repeats
from runs.alerts import incidents, wording
from runs.alerts.models import Condition, Episode, Rule
from runs.alerts.wording import AlertDraft
from runs.models import Run, Status

# Ad hoc and backfill runs are counted apart, or their success would hide that the schedule's runs keep failing.
KINDS = IN_SEQUENCE, APART = "streak", "streak_apart"
CONDITIONS = {Condition.FAILED, Condition.INTERRUPTED, Condition.RECOVERED}


class RuleStreaks:
    def __init__(self, runs: Sequence[Run]) -> None:
        stored = _stored({run.deployment_id or 0 for run in runs})
        self.open = {(streak.rule_id, streak.kind, streak.key): streak for streak in stored}
        self.changed: set[tuple[int, str, int]] = set()
        self.ended: list[int] = []

    def count(self, rule: Rule, run: Run) -> Iterator[AlertDraft]:
        if run.status == Status.SUCCEEDED:
            yield from self._succeeded(rule, run)
        elif run.status in (Status.FAILED, Status.INTERRUPTED):
            yield from self._failed(rule, run)

    def _succeeded(self, rule: Rule, run: Run) -> Iterator[AlertDraft]:
        """A success ends its own kind of streak, and the other kind too if it repeats that one's latest failure."""
        own, other = _key(rule, run, run.moves_state), _key(rule, run, not run.moves_state)
        ends_both = other in self.open and repeats.makes_good_latest_failure(run, moves_state=not run.moves_state)
        ended = [self.open.pop(key) for key in ([own, other] if ends_both else [own]) if key in self.open]
        self.ended += [streak.pk for streak in ended if streak.pk]
        still_fails = (sequence := self.open.get(_key(rule, run, moves_state=True))) and sequence.is_alarming
        if any(streak.is_alarming for streak in ended) and not still_fails:
            yield wording.recovered(run, sum(streak.failures for streak in ended))._replace(is_change=True)

    def _failed(self, rule: Rule, run: Run) -> Iterator[AlertDraft]:
        _, kind, deployment_id = key = _key(rule, run, run.moves_state)
        streak = self.open.setdefault(
            key, Episode(rule=rule, kind=kind, key=deployment_id, failures=0, is_alarming=False)
        )
        self.changed.add(key)
        is_change = not streak.is_alarming
        if run.status == Status.INTERRUPTED:
            streak.is_alarming |= Condition.INTERRUPTED in rule.conditions
            yield wording.interrupted(run)._replace(is_change=is_change)
            return
        streak.failures += 1
        if streak.failures >= rule.failures_in_a_row:
            streak.is_alarming = True
            yield wording.failed(run, streak.failures)._replace(is_change=is_change)

    def save(self) -> None:
        changed = [self.open[key] for key in self.changed if key in self.open]
        incidents.clear(self.ended)
        bulk.update([streak for streak in changed if streak.pk], ["failures", "is_alarming"])
        bulk.insert([streak for streak in changed if not streak.pk])


def _key(rule: Rule, run: Run, moves_state: bool) -> tuple[int, str, int]:
    return rule.pk, IN_SEQUENCE if moves_state else APART, run.deployment_id or 0


@compiled_query
def _stored(deployment_ids: Any) -> QuerySet[Episode]:
    return Episode.objects.filter(kind__in=KINDS, key__in=deployment_ids)
