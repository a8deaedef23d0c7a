"""Raises an alert when a lasting condition begins, and forgets the condition when it has cleared."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from django.utils import timezone

from console.db.recovery import log_and_continue
from runs.alerts import conditions, deadlines, incidents, scopes
from runs.alerts.conditions import Finding
from runs.alerts.models import Condition, Episode, Rule
from runs.alerts.wording import AlertDraft
from runs.runtimes import clock

LASTING = [
    *(Condition.TOO_LONG, Condition.LATE, Condition.USER_LOCKED),
    *(Condition.NO_WORKERS, Condition.ENDING, Condition.CLOCK),
]
OF_DEADLINES = [Condition.DEADLINE_AT_RISK, Condition.DEADLINE_MISSED]


class ConditionMonitor:
    def __init__(self) -> None:
        self.ends, self.workers = conditions.EndingSchedules(), conditions.MissingWorkers()
        self._deadlines: dict[Condition, list[Finding]] | None = None  # one forecast serves both conditions

    def look(self, conditions: Iterable[Condition] = (*LASTING, *OF_DEADLINES)) -> None:
        enabled, self._deadlines = list(scopes.enabled()), None
        if not clock.watch.read().is_trusted:  # the others can't be judged by it
            conditions = {Condition.CLOCK}.intersection(conditions)
        for condition in conditions:
            with log_and_continue(f"The condition “{condition.label}” can't be checked."):
                if rules := [rule for rule in enabled if condition in rule.conditions]:
                    self._look_for(condition, rules)

    def _look_for(self, condition: Condition, rules: Sequence[Rule]) -> None:
        # Episodes are read before the facts. The other way round, one that another scheduler cleared in between
        # would begin again.
        known: dict[int, dict[int, int]] = defaultdict(dict)
        for rule_id, key, pk in Episode.objects.filter(kind=condition).values_list("rule", "key", "pk"):
            known[rule_id][key] = pk
        by_code = defaultdict(list)
        for finding in self._find(condition, rules, {key for keys in known.values() for key in keys}):
            for code in finding.concerns or [finding.draft.about.integration_code]:
                by_code[code].append(finding)

        for rule, codes in scopes.covered(rules, by_code):
            allowance, old = rule.allowance(condition), known[rule.pk]
            holding: dict[int, AlertDraft] = {}
            for finding in (each for code in codes for each in by_code[code] if each.excess >= allowance):
                holding.setdefault(finding.key, finding.draft)
            incidents.begin(rule, condition, {key: draft for key, draft in holding.items() if key not in old})
            incidents.clear([pk for key, pk in old.items() if key not in holding])

    def _find(self, condition: Condition, rules: Sequence[Rule], known: set[int]) -> Iterable[Finding]:
        now, least = timezone.now(), min(rule.allowance(condition) for rule in rules)
        match condition:
            case Condition.TOO_LONG:
                return conditions.too_long(now, least)
            case Condition.LATE:
                return conditions.late(now, least)
            case Condition.USER_LOCKED:
                return conditions.blocked()
            case Condition.CLOCK:
                return conditions.wrong_clock()
            case Condition.ENDING:
                return self.ends.find(now, least)
            case Condition.DEADLINE_AT_RISK | Condition.DEADLINE_MISSED:
                self._deadlines = self._deadlines or deadlines.find(now)
                return self._deadlines[condition]
        return self.workers.find(now, known)
