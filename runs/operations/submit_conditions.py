"""Submit Now doesn't wait. This says how the schedule's conditions stand for a run that is submitted now."""

from collections import defaultdict
from collections.abc import Sequence

from console.accounts.models import User
from console.common.errors import Busy
from console.connections import asking
from console.flows.errors import StepError
from console.flows.storage.arrivals import FileSighting
from console.integrations import runtime_overrides
from console.integrations.models import Deployment
from runs.lifecycle import creation
from runs.waiting import conditions, evaluation, files, holding
from runs.waiting.conditions import Condition, FileCondition
from schedules import revisions

LOOK_SECONDS = 3  # someone is waiting


def as_of_now(deployment: Deployment, *, by: User) -> list[Condition]:
    """Call it outside a transaction, since it looks for files. It can't tell whether one is still being written."""
    if not ((schedule := revisions.schedule_of(deployment)) and holding.has_dependencies(schedule.revision)):
        return []
    run = creation.submitted(deployment, "schedule", {}, reprocess=False, run_as=by, by=by)  # which is never saved
    run.conditions = conditions.as_json(holding.conditions_for(run, schedule.revision))
    [listed] = evaluation.current([run])
    seen = _look_for([each for each in listed if isinstance(each, FileCondition) and each.is_watched], deployment, by)
    return [seen.get(each.identity, each) for each in listed]


def _look_for(wanted: Sequence[FileCondition], deployment: Deployment, by: User) -> dict[object, Condition]:
    patterns = defaultdict(list)
    for each in wanted:
        patterns[each.connection].append(each.pattern)
    connections = runtime_overrides.load(patterns, deployment.runtime)
    seen = {}
    for code, own in patterns.items():
        try:
            if barred := files.why_barred(by, by.username, code, connections):
                raise StepError(barred)
            seen[code] = asking.in_child(files.look, connections[code], own, seconds=LOOK_SECONDS)
        except (StepError, Busy) as error:
            seen[code] = dict.fromkeys(
                own, FileSighting(fault=error.detail if isinstance(error, Busy) else error.message)
            )
    return {
        each.identity: files.as_seen(each, seen[each.connection].get(each.pattern), deployment, is_still=True)
        for each in wanted
    }
