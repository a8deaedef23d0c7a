"""Keeps two people who edit one schedule from overwriting each other unawares."""

from django.db.models import QuerySet

from console.errors import Conflict
from console.integrations.models import Deployment
from schedules.models import Revision


class Overtaken(Conflict):
    pass


def latest(deployment: Deployment) -> int:
    """The id of the revision that someone who looks now has seen, or 0."""
    return _history(deployment).values_list("id", flat=True).last() or 0


def edit_since(deployment: Deployment, seen: int, *, up_to: int) -> Revision | None:
    """The last edit after the revision that was seen. A start, pause or stop makes a revision too, but is no edit."""
    edit, said = None, None
    for revision in _history(deployment).filter(id__range=(seen, up_to)):
        if revision.pk != seen and revision.definition != said:
            edit = revision
        said = revision.definition
    return edit


def refuse_if_overtaken(locked: Deployment, seen: int) -> None:
    if edit_since(locked, seen, up_to=latest(locked)):
        raise Overtaken("Someone else has changed this schedule in the meantime.")


def _history(deployment: Deployment) -> QuerySet[Revision]:
    """Found by what it joins, as the deployment itself may not have been saved yet."""
    return Revision.objects.filter(
        deployment__integration=deployment.integration, deployment__runtime=deployment.runtime
    ).order_by("id")
