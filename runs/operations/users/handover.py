"""Giving schedules another run-as user while they go on: no due time is lost, and intervals keep their rhythm."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Q, QuerySet
from django.db.models.functions import Lower

from console.accounts import users
from console.accounts.models import User
from console.audit import trail
from console.audit.gate import proposable
from console.common.errors import Conflict, Invalid
from console.connections import grants
from console.db.paging import TruncatedList, first_of
from console.integrations import access, deployments
from console.integrations.models import Deployment
from runs.models import NOT_BEGUN, Run
from runs.operations.schedules import settling
from runs.policies import run_as
from schedules import revisions
from schedules.models import ON, Schedule


class Work(NamedTuple):
    """What would not run without a user."""

    schedules: TruncatedList[Schedule]
    runs_not_begun: int
    successors: list[User]  # those who could take all of it

    @property
    def exists(self) -> bool:
        return bool(self.schedules or self.runs_not_begun)


def work_of(user: User) -> Work:
    involved = [one for one, _ in access.by_connections(Deployment.objects.filter(_involving(user)))]
    successors = [other for other in able_to_run(involved) if other != user] if involved else []
    return Work(first_of(schedules_of(user)), _not_begun(user).count(), successors)


def schedules_of(user: User) -> QuerySet[Schedule]:
    listed = deployments.joined(revisions.with_related().filter(run_as=user, state__in=ON))
    return listed.annotate(sort_name=Lower("deployment__integration__name")).order_by("sort_name", "pk")


def able_to_run(some: Iterable[Deployment]) -> list[User]:
    codes = {code for deployment in some for code in access.connections_of(deployment)}
    loaded = grants.load(codes)
    return [user for user in run_as.candidates() if not grants.denied(user, codes, loaded)]


@proposable
@transaction.atomic
def hand_over(user: User, successor: User, *, by: User | None) -> None:
    """Moves all their schedules and waiting runs."""
    successor = users.among(users.lock_rows(user, successor), successor)
    locked = deployments.lock_all(Deployment.objects.filter(_involving(user)).values_list("pk", flat=True))
    _require_able(successor, locked.values(), "hand_over_to")
    settled = settling.settle_all(locked)
    theirs = [(schedule, since) for schedule, since in settled if schedule.is_on and schedule.run_as_id == user.pk]
    _move(locked, theirs, _not_begun(user).filter(deployment__in=locked), user.username, successor, by)


def lock_schedules_of(user: User) -> None:
    deployments.lock_rows(Deployment.objects.filter(pk__in=_on(user)))


@proposable
@transaction.atomic
def change_run_as(deployment: Deployment, name: str, *, by: User) -> Schedule:
    """The schedule's own runs and retries go along. What a person submitted stays theirs."""
    successor = users.lock_row(run_as.chosen(name, [], by=by))
    locked = deployments.lock(deployment)
    found, since = settling.settle(locked)
    schedule = revisions.required(found)
    if not schedule.is_on:
        raise Conflict(f"The schedule is {schedule.state}. Its run-as user is chosen when it is started.")
    _require_able(successor, [locked], "run_as")
    if successor != schedule.run_as:
        runs = locked.runs.filter(status__in=NOT_BEGUN, due_at__isnull=False, submitted_by="")
        _move({locked.pk: locked}, [(schedule, since)], runs, schedule.revision.run_as_name, successor, by)
    return schedule


def _move(
    locked: Mapping[int, Deployment],
    changes: Sequence[tuple[Schedule, datetime]],
    runs: QuerySet[Run],
    former: str,
    successor: User,
    by: User | None,
) -> None:
    for schedule, _ in changes:
        schedule.run_as = successor
    revisions.revise_all(changes, by=by)
    scheduled = {schedule.pk for schedule, _ in changes}
    Schedule.objects.filter(pk__in=scheduled).update(run_as=successor)
    moved = Counter(runs.values_list("deployment", flat=True))
    runs.update(run_as=successor, run_as_name=successor.username)
    for pk in sorted(scheduled | set(moved)):
        action = "schedule.run_as" if pk in scheduled else "run.run_as"
        after = {"run_as": successor.username, "runs_handed_over": moved[pk] or None}
        trail.record(by, action, locked[pk], before={"run_as": former}, after=after)


def _require_able(successor: User, some: Iterable[Deployment], field: str) -> None:
    used = [(deployment, access.connections_of(deployment)) for deployment in some]
    loaded = grants.load({code for _, codes in used for code in codes})
    for deployment, codes in used:
        if found := run_as.skip_reason(successor, successor.username, codes, loaded):
            raise Invalid.at(field, f"{successor} can't take over “{deployment.integration.name}”. {found.reason}")


def _involving(user: User) -> Q:
    return Q(pk__in=_on(user)) | Q(pk__in=_not_begun(user).values("deployment"))


def _on(user: User) -> QuerySet[Schedule, Any]:
    return schedules_of(user).values("pk")


def _not_begun(user: User) -> QuerySet[Run]:
    return Run.objects.filter(status__in=NOT_BEGUN, run_as=user)
