"""The strip of recent outcomes beside each row of the Integrations page."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from django.db import connection

from console.integrations.models import Deployment
from runs import repeats
from runs.models import Run

SHOWN = 10

_NEWEST = (
    f"SELECT * FROM (SELECT %s, id, status, original_id, covers FROM {Run._meta.db_table} "
    f"WHERE integration_code = %s AND runtime_code = %s ORDER BY id DESC LIMIT {SHOWN}) newest"
)


class RecentRun(NamedTuple):
    pk: int
    status: str
    original_id: int | None
    covers: int


def outcomes(deployments: Sequence[Deployment]) -> dict[int, list[RecentRun]]:
    """Each deployment's last few, oldest first, by a query that reads no more rows than it returns."""
    found: dict[int, list[RecentRun]] = defaultdict(list)
    if deployments:
        values = [value for d in deployments for value in (d.pk, d.integration.code, d.runtime.code)]
        with connection.cursor() as cursor:
            cursor.execute(" UNION ALL ".join([_NEWEST] * len(deployments)), values)
            rows = [(deployment_id, RecentRun(*run)) for deployment_id, *run in sorted(cursor.fetchall())]
        made_good = repeats.made_good_by(run for _, run in rows if run.covers == 1)
        for deployment_id, run in rows:
            found[deployment_id].append(run._replace(status="made_good") if run.pk in made_good else run)
    return found
