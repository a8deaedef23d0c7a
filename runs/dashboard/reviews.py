"""Finds the active versions and schedules that an earlier release accepted and this one's checks would refuse.

Compiling every version takes too long for a page, so a scheduler stores what it finds, once for each release.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from importlib import metadata

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Coalesce

from console.common.errors import Problem
from console.db.slices import sliced
from console.integrations import activation, deployments
from console.integrations.designer.step_tree import walk
from console.integrations.models import Deployment, Version
from runs.dashboard.models import Review
from schedules.models import Schedule
from schedules.timetables import definition_of

BATCH = 25


def review_all() -> Iterator[None]:
    """A background job, which yields after each batch."""
    fields = ["release", "version_id", "revision_id", "of_version", "of_schedule"]
    for ids in sliced(list(_unreviewed().values_list("pk", flat=True)), BATCH):
        reviews = _review(ids)
        with transaction.atomic():
            living = deployments.lock_rows(Deployment.objects.filter(pk__in=ids), skip_locked=True)
            kept = [review for review in reviews if review.pk in living]
            Review.objects.bulk_create(kept, update_conflicts=True, unique_fields=["pk"], update_fields=fields)
        yield


def with_findings() -> tuple[list[Review], int]:
    """The reviews that found something, and how many deployments are still to be reviewed.

    One batch is reviewed on the spot, so that a small installation, and a fix, show at once.
    """
    waiting = list(_unreviewed().values_list("pk", flat=True))
    stored = Review.objects.filter(deployment__version__isnull=False).exclude(of_version="", of_schedule="")
    stale = set(waiting)
    reviews = [review for review in stored if review.pk not in stale] + _review(waiting[:BATCH])
    return [review for review in reviews if review.of_version or review.of_schedule], len(waiting[BATCH:])


def _unreviewed() -> QuerySet[Deployment]:
    """A sound schedule stays sound, since the same checks guard saving and starting it."""
    same_schedule = Q(review__of_schedule="") | Q(review__revision_id=Coalesce("schedule__revision", 0))
    is_current = same_schedule & Q(review__release=_release(), review__version_id=F("version"))
    return Deployment.objects.exclude(version=None).filter(Q(review=None) | ~is_current).order_by("pk")


def _review(ids: Iterable[int]) -> list[Review]:
    chosen = Deployment.objects.filter(pk__in=list(ids))
    versions = {each.pk: each.version for each in chosen.select_related("version") if each.version}
    found = activation.problems_of_all(versions.values())
    schedules = Schedule.objects.select_related("revision").in_bulk(versions)
    reviews = []
    for pk, version in versions.items():
        problems, schedule = found[version.pk], schedules.get(pk)
        faults = definition_of(schedule.revision).problems() if schedule and schedule.is_on else []
        reviews.append(
            Review(
                pk=pk,
                release=_release(),
                version_id=version.pk,
                revision_id=schedule.revision_id if schedule else 0,
                of_version=" ".join(dict.fromkeys(_with_its_step(problem, version) for problem in problems)),
                of_schedule=" ".join(fault.message for fault in faults),
            )
        )
    return reviews


def _with_its_step(problem: Problem, version: Version) -> str:
    around = [place for place in walk(version.definition["steps"]) if f"{problem.field}.".startswith(f"{place.path}.")]
    return f"Step “{around[-1].name}”: {problem.message}" if around else problem.message


@cache
def _release() -> str:
    return metadata.version("tickwell")
