"""How the versions that a change would activate have run on other runtimes."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from django.db.models import Count, Max, Min, OuterRef, Q, Subquery

from console.db.id_lists import id_list
from console.integrations.models import Deployment, Version
from runs.models import Run, Status
from runs.repeats import successes_in_sequence

MAX_SUCCESSES = 5000  # on one runtime. Only a run's row says its version, so counting them all could take seconds

VersionKey = tuple[str, str]  # an integration's code, and a digest


class TrackRecord(NamedTuple):
    """How a version has run on one runtime."""

    runtime: str
    version: int
    succeeded: int
    failed: int
    last_at: datetime
    last_run: int
    since: datetime | None  # given only if earlier runs were not counted


def of(wanted: Collection[VersionKey], own: Sequence[str]) -> dict[VersionKey | None, list[TrackRecord]]:
    """A version that does the same counts, whatever its number. The runtimes that are the change's `own` don't."""
    if not wanted:
        return {}
    alike = Version.objects.filter(digest__in={digest for _, digest in wanted})
    # With every status and flag spelt out, the index of a deployment's runs can begin at an id.
    runs = Run.objects.filter(version__in=alike, status__in=Status.values, in_sequence__in=[True, False])
    rows = (
        runs.exclude(runtime_code__in=own)
        .values_list("integration_code", "version__digest", "runtime_code", "version__number")
        .annotate(
            succeeded=Count("id", filter=Q(status=Status.SUCCEEDED)),
            failed=Count("id", filter=Q(status__in=[Status.FAILED, Status.INTERRUPTED])),
            last_at=Max("created_at"),
            last_run=Max("id"),
            first_at=Min("created_at"),
            first_run=Min("id"),
        )
    )
    found: dict[VersionKey | None, list[TrackRecord]] = {}
    for whose, start in _windows(wanted, own):
        for code, digest, *figures, first_at, first_run in rows.filter(whose):
            record = TrackRecord._make([*figures, first_at if first_run == start else None])
            found.setdefault((code, digest), []).append(record)
    return {key: sorted(records, key=lambda each: (each.runtime, each.version)) for key, records in found.items()}


def _windows(wanted: Collection[VersionKey], own: Sequence[str]) -> Iterator[tuple[Q, int | None]]:
    """The runs to count, in parts, each with the id at which it starts if it leaves earlier runs out."""
    codes = {code for code, _ in wanted}
    # As a subquery, or SQLite would read each of the integration's runs to see whether it has a deployment.
    yield Q(integration_code__in=codes, pk__in=Run.objects.filter(deployment=None).values("pk")), None
    successes = Run.objects.filter(deployment=OuterRef("pk"), status=Status.SUCCEEDED).values("status")
    others = Deployment.objects.filter(integration__code__in=codes).exclude(runtime__code__in=own)
    found = others.values_list("pk", "integration__code", Subquery(successes[MAX_SUCCESSES : MAX_SUCCESSES + 1]))
    yield Q(deployment__in=id_list(pk for pk, _, has_more in found if not has_more)), None
    for pk, code, has_more in found:
        if has_more and (start := _start(pk, code, [digest for each, digest in wanted if each == code])) is not None:
            yield Q(deployment=pk, id__gte=start), start


def _start(deployment: int, code: str, digests: list[str]) -> int | None:
    """None if no version is alike.

    Going back, it passes over the runs of later versions, so one that ran long ago is still found. Runs that ended
    before the version was made fill the window too, since it has none beyond them.
    """
    made = dict(Version.objects.filter(integration__code=code, digest__in=digests).values_list("pk", "created_at"))
    if not made:
        return None
    filling = Q(version__in=made) | Q(finished_at__lt=min(made.values()))
    newest = successes_in_sequence().filter(filling, deployment=deployment).order_by("-id").values_list("id", flat=True)
    return next(iter(newest[MAX_SUCCESSES - 1 : MAX_SUCCESSES]), 0)
