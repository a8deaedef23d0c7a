"""Finds a period in a long table with no index on time, whose ids rise with time."""

from datetime import UTC, datetime, timedelta

from django.db import connection
from django.db.models import Model, Q

from console.common.times import EPOCH

LEEWAY = timedelta(hours=1)  # far more than a transaction lasts, or than clocks differ
NEAR_ENOUGH = 2000  # rows
_FAR_OFF = datetime(9000, 1, 1, tzinfo=UTC)

# A binary search over ids. The rows up to `low` were made before the time, and those from `high` were not.
_SEARCH = """
WITH RECURSIVE halving (low, high) AS (
    SELECT (SELECT MIN(id) - 1 FROM {table}), (SELECT MAX(id) + 1 FROM {table})
    UNION ALL
    SELECT CASE WHEN {is_early} THEN (low + high) / 2 ELSE low END,
           CASE WHEN {is_early} THEN high ELSE (low + high) / 2 END
    FROM halving WHERE high - low > {near_enough}
)
SELECT COALESCE(MAX(low), 0), COALESCE(MIN(high), 0) FROM halving
"""
_IS_EARLY = '(SELECT "{field}" < %s FROM {table} WHERE id >= (low + high) / 2 ORDER BY id LIMIT 1)'


def within(
    model: type[Model], field: str, since: datetime | None, until: datetime | None, *, in_order: bool = True
) -> Q:
    """The rows whose time is in the period, with both its ends, and a range of ids that spares reading the others.

    Rows are not `in_order` where a clock that was ahead has dated some, and then the ids prove nothing.
    """
    found = Q()
    if since:
        found &= Q(**{f"{field}__gte": since})
    if until:
        found &= Q(**{f"{field}__lte": until})
    if since and in_order:
        found &= Q(pk__gt=_ids_around(model, field, max(since, EPOCH) - LEEWAY)[0])
    if until and in_order:
        found &= Q(pk__lt=_ids_around(model, field, min(until, _FAR_OFF) + LEEWAY)[1])
    return found


def _ids_around(model: type[Model], field: str, time: datetime) -> tuple[int, int]:
    table = model._meta.db_table
    query = _SEARCH.format(table=table, is_early=_IS_EARLY.format(table=table, field=field), near_enough=NEAR_ENOUGH)
    with connection.cursor() as cursor:
        cursor.execute(query, [connection.ops.adapt_datetimefield_value(time)] * 2)
        return cursor.fetchone()  # type: ignore[no-any-return]
