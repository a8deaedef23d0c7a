from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from django.db import connection

from console.integrations.models import Deployment
from runs.models import Run

SHOWN = 10

_NEWEST = (
    f"SELECT * FROM (SELECT %s, id, status FROM {Run._meta.db_table} "
    f"WHERE integration_code = %s AND runtime_code = %s ORDER BY id DESC LIMIT {SHOWN}) newest"
)


class RecentRun(NamedTuple):
    run_id: int
    status: str


def outcomes(deployments: Sequence[Deployment]) -> dict[int, list[RecentRun]]:
    """Each deployment's last few, oldest first, in one query that reads no more rows than it returns."""
    found: dict[int, list[RecentRun]] = defaultdict(list)
    if deployments:
        values = [value for d in deployments for value in (d.pk, d.integration.code, d.runtime.code)]
        with connection.cursor() as cursor:
            cursor.execute(" UNION ALL ".join([_NEWEST] * len(deployments)), values)
            for deployment_id, run_id, status in sorted(cursor.fetchall()):
                found[deployment_id].append(RecentRun(run_id, status))
    return found
