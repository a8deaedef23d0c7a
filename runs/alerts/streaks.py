"""Counts failures in a row, for each rule and deployment. Whoever ends a run locks its deployment, so none race."""

from collections.abc import Iterator, Sequence
from typing import Any

from django.db.models import QuerySet

from console import bulk
from console.prepared import prepared
from runs.alerts import episodes, wording
from runs.alerts.models import Condition, Episode, Rule
from runs.alerts.wording import News
from runs.models import Run, Status

# Ad hoc and backfill runs are counted apart, or their success would hide that the schedule's runs keep failing.
KINDS = IN_SEQUENCE, APART = "streak", "streak_apart"
CONDITIONS = {Condition.FAILED, Condition.RECOVERED}


class RuleStreaks:
    def __init__(self, runs: Sequence[Run]) -> None:
        stored = _stored({run.deployment_id or 0 for run in runs})
        self.open = {(streak.rule_id, streak.kind, streak.key): streak for streak in stored}
        self.changed: set[tuple[int, str, int]] = set()
        self.ended: list[int] = []

    def count(self, rule: Rule, run: Run) -> Iterator[News]:
        _, kind, key = place = rule.pk, IN_SEQUENCE if run.moves_state else APART, run.deployment_id or 0
        if run.status == Status.SUCCEEDED and (streak := self.open.pop(place, None)):
            self.ended += [streak.pk] if streak.pk else []
            if streak.is_alarming:
                yield wording.recovered(run, streak.failures)
        elif run.status in (Status.FAILED, Status.INTERRUPTED):
            streak = self.open.setdefault(place, Episode(rule=rule, kind=kind, key=key, failures=0, is_alarming=False))
            self.changed.add(place)
            if run.status == Status.INTERRUPTED:
                streak.is_alarming |= Condition.INTERRUPTED in rule.conditions
                return
            streak.failures += 1
            if streak.failures >= rule.failures_in_a_row:
                streak.is_alarming = True
                yield wording.failed(run, streak.failures)

    def save(self) -> None:
        changed = [self.open[place] for place in self.changed if place in self.open]
        episodes.clear(self.ended)
        bulk.update([streak for streak in changed if streak.pk], ["failures", "is_alarming"])
        bulk.insert([streak for streak in changed if not streak.pk])


@prepared
def _stored(deployment_ids: Any) -> QuerySet[Episode]:
    return Episode.objects.filter(kind__in=KINDS, key__in=deployment_ids)
