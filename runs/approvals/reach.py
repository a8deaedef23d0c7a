"""Which deployments on runtimes with approval an entry bears on, directly or through something that they share."""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from django.db.models import QuerySet

from console.audit.trail import Recorded
from console.connections.models import Connection
from console.flows.tables.uses import PREFIX
from console.integrations.models import Deployment, Integration
from console.runtimes import Runtime
from console.tables.models import Table
from runs import repeats
from runs.approvals import policy
from runs.approvals.policy import Treatment
from runs.failed_records.models import FailedRecord
from runs.models import Run, Status
from runs.runtimes.models import Hold
from runs.waiting.models import Dependency
from schedules.models import Calendar, Schedule

PLACE = ("runtime__code", "integration__code")


class Affected(NamedTuple):
    runtime: str
    integration: str = ""  # empty for the runtime as a whole


class Reach:
    """For one operation. `guarded` are the runtimes that needed approval as it began, by id."""

    def __init__(self, guarded: Mapping[int, Runtime]) -> None:
        self.guarded = guarded
        self.deployments = Deployment.objects.filter(runtime__in=list(guarded))

    def needing_approval(self, recorded: Recorded) -> list[Affected]:
        """Call it as the entry is written, while what it is about still exists."""
        event, target = recorded.event, recorded.target
        if event.action == "integration.activate":
            vars(self).pop("_users", None)
        if policy.treatment(event.actor, event.action, event.changes) is not Treatment.PROPOSED:
            return []
        match target:
            case Run() if event.action == "run.resubmit" and _is_plain_retry(target, event.changes):
                return []
            case Deployment():
                return self._of(target)
            case Schedule() | Run() | FailedRecord():
                return self._of(target.deployment) if target.deployment else []
            case Integration():  # deleting it takes along the memory and values of wherever it has run
                return _places(self.deployments.filter(integration=target).exclude(last_version=None))
            case Calendar():
                return _places(self.deployments.filter(schedule__calendar=target))
            case Table():
                return self._users.get(PREFIX + target.code, [])
            case Connection():
                return self._of_connection(target, event.changes)
            case Runtime():
                return [Affected(target.code)] if target.pk in self.guarded else []
            case Hold():
                return [Affected(target.runtime_code)] if target.runtime_id in self.guarded else []
        return [Affected(runtime.code) for runtime in self.guarded.values()]

    def _of(self, deployment: Deployment) -> list[Affected]:
        runtime = self.guarded.get(deployment.runtime_id)
        return [Affected(runtime.code, deployment.integration.code)] if runtime else []

    def _of_connection(self, connection: Connection, changes: policy.Changes) -> list[Affected]:
        users = self._users.get(connection.code, [])
        if connection.runtime:
            return [place for place in users if place.runtime == connection.runtime.code]
        if policy.grants_more(changes):  # which holds on every runtime
            return users
        with_own = set(connection.runtime_settings.values_list("runtime__code", flat=True))
        return [place for place in users if place.runtime not in with_own]

    @cached_property
    def _users(self) -> dict[str, list[Affected]]:
        """By connection or table: the active versions that use it, and the schedules that wait for a file on it."""
        found: dict[str, list[Affected]] = {}
        for codes, *place in self.deployments.exclude(version=None).values_list("version__connections", *PLACE):
            for code in codes:
                found.setdefault(code, []).append(Affected(*place))
        waits = Dependency.objects.filter(deployment__in=self.deployments).exclude(connection_code="")
        for code, *place in waits.values_list("connection_code", *(f"deployment__{name}" for name in PLACE)):
            found.setdefault(code, []).append(Affected(*place))
        return found


def _places(rows: QuerySet[Deployment]) -> list[Affected]:
    return [Affected(*place) for place in rows.values_list(*PLACE)]


def _is_plain_retry(run: Run, changes: policy.Changes) -> bool:
    """Repeating a success is no retry. With its values it is a run with typed values, and for a due time a backfill."""
    original = Run.objects.get(pk=run.parent_id or 0)
    is_done = original.status == Status.SUCCEEDED or bool(repeats.made_good_by([original]))
    return not is_done or (policy.is_plain(changes) and not run.due_at)
