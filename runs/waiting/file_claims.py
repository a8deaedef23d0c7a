"""One file ends one wait. A run takes all the files that match, so the next must look again once that run has ended.

Runs are changed only with their deployments locked. Only those in sequence count, since no others take a file
for good.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from django.db.models import OuterRef, QuerySet, Subquery
from msgspec.structs import replace

from console.db import bulk
from console.integrations.models import Deployment
from runs.models import HAS_TURN, HELD_BACK, LIVE, Run
from runs.waiting import conditions
from runs.waiting.conditions import Condition, FileCondition

Takers = dict[object, int]  # by deployment and awaited file, the run that is in line to take it
Progress = Mapping[int, object]  # by deployment


def one_for_each_file(ready: Sequence[Run]) -> list[Run]:
    """Those that may go on. All others that wait for the same files, whether ready or not, wait for them anew."""
    if not (with_files := [run for run in ready if any(_awaited(run))]):
        return list(ready)
    takers, beaten = takers_for(with_files), []
    for run in sorted(with_files, key=lambda each: each.pk):
        if give_way(run, takers):
            beaten.append(run)
        else:
            takers |= dict.fromkeys(_awaited(run), run.pk)
    others = _live_beside(with_files).filter(HELD_BACK).exclude(pk__in=[run.pk for run in with_files])
    bulk.update([*beaten, *(run for run in others if give_way(run, takers))], ["conditions"])
    return [run for run in ready if run not in beaten]


def takers_for(runs: Sequence[Run]) -> Takers:
    return {file: run.pk for run in _live_beside(runs).exclude(HELD_BACK) for file in _awaited(run)}


def give_way(run: Run, takers: Takers) -> bool:
    """Whether another is to take a file that the run counted on. If so its conditions, not yet saved, now say that."""

    def judged(each: Condition) -> Condition:
        taker = takers.get((run.deployment_id, each.identity))
        if taker and run.in_sequence and isinstance(each, FileCondition) and each.met and each.is_watched:
            return replace(each, met=False, reason=f"Run {taker} comes first, and may take what is there.", files=())
        return each

    before = conditions.stored(run)
    run.conditions = conditions.as_json(after := list(map(judged, before)))
    return after != before


def progress(deployments: Any) -> Progress:
    """What changes when a run succeeds, so that a look which began before then can be told from one that didn't."""
    turn = Run.objects.filter(deployment=OuterRef("pk"), status__in=HAS_TURN, in_sequence=True).values("pk")[:1]
    rows = Deployment.objects.filter(pk__in=deployments).values_list("pk", "previous_success_time", Subquery(turn))
    return {row[0]: row for row in rows}


def _awaited(run: Run) -> Iterator[object]:
    listed = conditions.stored(run) if run.in_sequence else ()
    return ((run.deployment_id, each.identity) for each in listed if isinstance(each, FileCondition))


def _live_beside(runs: Sequence[Run]) -> QuerySet[Run]:
    live = Run.objects.filter(deployment__in={run.deployment_id for run in runs}, status__in=LIVE, in_sequence=True)
    return live.only("deployment", "in_sequence", "conditions")
