"""A lasting condition alerts once, when its incident begins. An `Episode` row stands for an open incident.

Only the scheduler that succeeds in inserting the row raises the alert, so no lock is needed.
"""

from collections.abc import Mapping

from django.db import connection, transaction

from console.db import bulk
from console.db.slices import sliced
from runs.alerts.models import Condition, Episode, Rule
from runs.alerts.wording import AlertDraft

BATCH = 500


def begin(rule: Rule, condition: Condition, drafts: Mapping[int, AlertDraft]) -> None:
    """Raises an alert for each key that has no episode yet."""
    for batch in sliced(sorted(drafts), BATCH):
        with transaction.atomic(), connection.cursor() as cursor:
            # bulk_create can ignore conflicts, but then doesn't say which rows it inserted.
            cursor.execute(
                f'INSERT INTO {Episode._meta.db_table} (rule_id, kind, "key")'
                f' VALUES {", ".join(["(%s, %s, %s)"] * len(batch))} ON CONFLICT DO NOTHING RETURNING "key"',
                [value for key in batch for value in (rule.pk, condition.value, key)],
            )
            bulk.insert([drafts[key].alert(rule) for (key,) in cursor.fetchall()])


def clear(ids: list[int]) -> None:
    for batch in sliced(ids, BATCH):
        Episode.objects.filter(pk__in=batch).delete()
