"""Which waiting runs to look at again when something has happened to an integration."""

from collections.abc import Collection, Iterable, Sequence

from django.db.models import Q, QuerySet

from console.db import bulk
from console.integrations.models import Deployment
from runs.models import HELD_BACK, Run, Status
from runs.waiting.models import Dependency, Recheck


def ask(codes: Collection[str]) -> None:
    bulk.insert([Recheck(integration_code=code) for code in codes])


def ask_about(runs: Iterable[Run]) -> None:
    """About just those of these runs that are held back, which need not be saved yet."""
    held = [run for run in runs if run.gives_up_at]
    bulk.insert([Recheck(integration_code=run.integration_code, event_time=run.event_time) for run in held])


def ask_if_involved(codes: Collection[str]) -> None:
    """Only if any of these integrations waits, or is waited for."""
    if codes and _involving(codes).exists():
        ask(codes)


def waiting_for(codes: Collection[str]) -> QuerySet[Run]:
    return _held_back(Dependency.objects.filter(integration_code__in=codes))


def concerned_by(notes: Sequence[Recheck]) -> set[int]:
    """The ids of the runs."""
    broad = _held_back(_involving({note.integration_code for note in notes if not note.event_time}))
    own = Deployment.objects.filter(integration__code__in={note.integration_code for note in notes if note.event_time})
    times = {note.event_time for note in notes if note.event_time}
    narrow = Run.objects.filter(HELD_BACK, deployment__in=own, status=Status.WAITING, event_time__in=times)
    return {*broad.values_list("pk", flat=True), *narrow.values_list("pk", flat=True)}


def _involving(codes: Collection[str]) -> QuerySet[Dependency]:
    own = Deployment.objects.filter(integration__code__in=codes).values("pk")
    return Dependency.objects.filter(Q(integration_code__in=codes) | Q(deployment__in=own))


def _held_back(dependencies: QuerySet[Dependency]) -> QuerySet[Run]:
    return Run.objects.filter(HELD_BACK, deployment__in=dependencies.values("deployment"), status=Status.WAITING)
