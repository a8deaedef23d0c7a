"""Record values are shown only to those whose role allows it, and who may use the run's connections."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from console.accounts.granting import Resource
from console.accounts.models import User
from console.connections import grants
from console.flows.step import step_name
from runs import repeats
from runs.history import progress
from runs.models import Run, Status
from runs.runtimes import occupancy
from runs.waiting import evaluation
from runs.waiting.conditions import Condition, FileCondition, unmet_in_words


class VisibleRun(NamedTuple):
    """A run as one person may see it. Show `reason` and `steps` from here, never from the run."""

    run: Run
    has_values: bool
    made_good_by: int | None
    wait: str  # why it is still queued, if that is for a connection
    conditions: Sequence[Condition]
    connections: Mapping[str, Resource]  # those on which it waits for files

    @property
    def named_conditions(self) -> list[Condition]:
        """With their connections' names in the place of codes."""
        return [
            replace(each, connection=grants.name_of(each.connection, self.connections))
            if isinstance(each, FileCondition)
            else each
            for each in self.conditions
        ]

    @property
    def standing(self) -> str:
        """Its status, or `made_good`. A skipped stretch is not made good by running its last time."""
        return "made_good" if self.made_good_by and self.run.covers == 1 else self.run.status

    @property
    def reason(self) -> str:
        if self.run.gives_up_at:
            return f"Waiting for {unmet_in_words(self.named_conditions) or 'its schedule to let it go on'}"
        return self.wait or (self.has_values and self.run.reason_detail) or self.run.reason

    @property
    def steps(self) -> list[dict[str, Any]]:
        is_running = self.run.status == Status.RUNNING
        return [
            {name: value for name, value in step.items() if name not in ("detail", "missing", "progress")}
            | (progress.so_far(step) if is_running else {})
            | {"name": step_name(step), "message": (self.has_values and step["detail"]) or step["message"]}
            for step in self.run.steps
        ]


def shown_to(user: User, runs: Sequence[Run]) -> list[VisibleRun]:
    made_good, waits = repeats.made_good_by(runs), occupancy.waits_of(runs)
    conditions = evaluation.shown(runs)
    awaited = {each.connection for own in conditions.values() for each in own if isinstance(each, FileCondition)}
    named = grants.load(awaited) if awaited else {}
    with_values = grants.with_values(user, {run.pk: run.version.connections if run.version else [] for run in runs})
    return [
        VisibleRun(run, run.pk in with_values, made_good.get(run.pk), waits.get(run.pk, ""), conditions[run.pk], named)
        for run in runs
    ]
