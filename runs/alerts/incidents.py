"""A lasting condition alerts once. Whoever manages to insert its episode raises the alert, so no lock is needed."""

from collections.abc import Mapping

from django.db import connection, transaction

from console.db import bulk
from console.db.slices import sliced
from runs.alerts.models import Condition, Episode, Rule
from runs.alerts.wording import News

BATCH = 500


def begin(rule: Rule, condition: Condition, news: Mapping[int, News]) -> None:
    """Raises an alert for each key that has no episode yet."""
    for batch in sliced(sorted(news), BATCH):
        with transaction.atomic(), connection.cursor() as cursor:
            # bulk_create can ignore conflicts, but then doesn't say which rows it inserted.
            cursor.execute(
                f'INSERT INTO {Episode._meta.db_table} (rule_id, kind, "key")'
                f' VALUES {", ".join(["(%s, %s, %s)"] * len(batch))} ON CONFLICT DO NOTHING RETURNING "key"',
                [value for key in batch for value in (rule.pk, condition.value, key)],
            )
            bulk.insert([news[key].alert(rule) for (key,) in cursor.fetchall()])


def clear(ids: list[int]) -> None:
    for batch in sliced(ids, BATCH):
        Episode.objects.filter(pk__in=batch).delete()
