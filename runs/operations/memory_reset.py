"""Looking at what an integration has already taken, and making it forget."""

from typing import NamedTuple

from django.db import transaction
from django.db.models import Case, Count, Q, QuerySet, Value, When

from console.accounts.models import User
from console.accounts.roles import Ability
from console.audit import trail
from console.audit.gate import proposable
from console.common.errors import Conflict
from console.common.validation import Document
from console.flows.sql import stamps
from console.flows.step import RememberingStep
from console.flows.steps.only_changed import OnlyChanged
from console.integrations import access, deployments, memory
from console.integrations.models import Deployment, Fingerprint
from console.integrations.programs import program_of
from runs.deliveries import settling as deliveries
from runs.models import Status


class Taken(NamedTuple):
    step: str
    kind: str  # records or files, or "items" for a step that the active version no longer has
    number: int
    step_name: str


class Reset(Document):
    """With nothing given, everything is forgotten."""

    step: str | None = None
    file: str | None = None


def by_step(deployment: Deployment) -> list[Taken]:
    counts = dict(_in_effect(deployment).values_list("step").annotate(Count("key")))
    present = [
        Taken(
            step.id,
            "records" if isinstance(step, OnlyChanged) else "files",
            counts.pop(step.memory_name, 0),
            step.label,
        )
        for step in _steps(deployment)
    ]
    return present + [Taken(name, "items", number, name) for name, number in counts.items()]


def files(deployment: Deployment, search: str = "", *, by: User) -> QuerySet[Fingerprint]:
    """A file's name can tell as much as a record's value. Of records, only digests are kept."""
    by.require(Ability.SEE_VALUES)
    access.require(by, deployment)
    ids = {step.memory_name: step.id for step in _steps(deployment) if not isinstance(step, OnlyChanged)}
    taken_by = Case(*(When(step=name, then=Value(id)) for name, id in ids.items()), default=Value(""))
    return _in_effect(deployment).filter(step__in=ids, key__icontains=search).annotate(taken_by=taken_by)


@proposable
@transaction.atomic
def reset(deployment: Deployment, request: Reset, *, by: User) -> int:
    """The next run takes these again. Returns how many were forgotten."""
    locked = deployments.lock(deployment)
    access.require(by, locked)
    if locked.runs.filter(status=Status.RUNNING, in_sequence=True).exists():
        raise Conflict("A run is using this memory. Try again when it has finished.")
    memory.discard_staged(locked.pk, locked.memory_generation)
    step = next((step.memory_name for step in _steps(locked) if step.id == request.step), request.step)
    scope = {name: value for name, value in [("step", step), ("key", request.file)] if value}
    forgotten, _ = _in_effect(locked).filter(**scope).delete()
    if not request.file:
        deliveries.forget(locked)
    trail.record(by, "memory.reset", locked, after={"step": request.step, "forgotten": forgotten})
    return forgotten


def _steps(deployment: Deployment) -> list[RememberingStep]:
    outline = program_of(deployment.version).outline if deployment.version else ()
    return [step for step, _ in outline if isinstance(step, RememberingStep) and step.keeps_memory]


def _in_effect(deployment: Deployment) -> QuerySet[Fingerprint]:
    is_switched_on = Q(generation__lte=deployment.memory_generation)
    rows = Fingerprint.objects.filter(deployment=deployment.pk or 0)
    return rows.filter((is_switched_on & ~Q(value="")) | (~is_switched_on & ~Q(earlier=""))).exclude(step=stamps.MEMORY)
