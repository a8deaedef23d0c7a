"""What `only_changed` and the file steps have already taken. `Fingerprint` says how success switches it on."""

from collections.abc import Sequence
from itertools import chain

from django.db import connection
from django.db.models import F

from console.integrations.models import Fingerprint

CHUNK = 5000
AT_ONCE = 0  # a generation that every deployment has reached

_TABLE = Fingerprint._meta.db_table


def recall(deployment_id: int, generation: int, step: str, keys: Sequence[str]) -> dict[str, str]:
    with connection.cursor() as cursor:
        cursor.execute(
            f'SELECT "key", CASE WHEN generation <= %s THEN "value" ELSE earlier END FROM {_TABLE} '
            f'WHERE deployment_id = %s AND step = %s AND "key" IN ({", ".join(["%s"] * len(keys))})',
            [generation, deployment_id, step, *keys],
        )
        return {key: value for key, value in cursor.fetchall() if value}


def stage(deployment_id: int, generation: int, step: str, fingerprints: Sequence[tuple[str, str]]) -> None:
    with connection.cursor() as cursor:
        cursor.execute(
            f'INSERT INTO {_TABLE} AS f (deployment_id, step, generation, earlier, "key", "value") '
            f"SELECT %s, %s, %s, '', column1, column2 FROM (VALUES {', '.join(['(%s, %s)'] * len(fingerprints))}) v "
            'WHERE true ON CONFLICT (deployment_id, step, "key") DO UPDATE SET '
            'earlier = CASE WHEN f.generation < excluded.generation THEN f."value" ELSE f.earlier END, '
            '"value" = excluded."value", generation = excluded.generation',
            [deployment_id, step, generation, *chain.from_iterable(fingerprints)],
        )


def discard_staged(deployment_id: int, generation: int) -> None:
    """Undoes what runs that did not succeed left behind, before the next one stages under the same generation."""
    staged = Fingerprint.objects.filter(deployment=deployment_id, generation__gt=generation)
    staged.filter(earlier="").delete()
    staged.update(value=F("earlier"), generation=generation)
