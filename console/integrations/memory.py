"""Fingerprints of what `only_changed` and the file steps have taken. See `Fingerprint` for when they take effect."""

from collections.abc import Mapping, Sequence

from django.db import connection
from django.db.models import Case, F, Q, QuerySet, TextField, Value, When
from django.db.models.functions import Concat, Replace, Substr

from console.common import exactjson
from console.flows.host import DOUBTS, MAY_HAVE_CHANGED, MAY_HAVE_CHANGED_UNLOGGED
from console.flows.records.digests import DIGEST_LENGTH
from console.integrations.models import Deployment, Fingerprint

CHUNK = 5000
AT_ONCE = 0  # a generation that every deployment has reached

_TABLE = Fingerprint._meta.db_table


# Keys travel as one JSON object each way, which is several times quicker than a value and a row for each.
_PAIRS = {"sqlite": "json_each(%s)", "postgresql": "json_each_text(%s::json)"}  # a table of `key` and `value`
_GATHER = {"sqlite": "json_group_object", "postgresql": "json_object_agg"}


def recall(deployment_id: int, generation: int, step: str, keys: Sequence[str]) -> dict[str, str]:
    """A subquery for each key, where a join might read all of a memory that has grown since it was last analysed."""
    with connection.cursor() as cursor:
        cursor.execute(
            f'SELECT CAST({_GATHER[connection.vendor]}(asked."key", ('
            'SELECT CASE WHEN generation <= %s THEN f."value" ELSE earlier END '
            f'FROM {_TABLE} f WHERE deployment_id = %s AND step = %s AND f."key" = asked."key")) AS text) '
            f"FROM {_PAIRS[connection.vendor]} asked",
            [generation, deployment_id, step, exactjson.encode(dict.fromkeys(keys)).decode()],
        )
        return {key: value for key, value in exactjson.decode(cursor.fetchone()[0] or "{}").items() if value}


def stage(deployment_id: int, generation: int, step: str, fingerprints: Sequence[tuple[str, str]]) -> None:
    with connection.cursor() as cursor:
        cursor.execute(
            f'INSERT INTO {_TABLE} AS f (deployment_id, step, generation, earlier, "key", "value") '
            f'SELECT %s, %s, %s, \'\', "key", "value" FROM {_PAIRS[connection.vendor]} given '
            'WHERE true ON CONFLICT (deployment_id, step, "key") DO UPDATE SET '
            'earlier = CASE WHEN f.generation < excluded.generation THEN f."value" ELSE f.earlier END, '
            '"value" = excluded."value", generation = excluded.generation',
            [deployment_id, step, generation, exactjson.encode(dict(fingerprints)).decode()],
        )


def doubt(deployment_id: int, step: str, fingerprints: Mapping[str, str], mark: str) -> None:
    """It marks both what counts now, and what a run that is going has staged."""
    rows = Fingerprint.objects.filter(deployment=deployment_id, step=step)
    for column in ("value", "earlier"):
        others = [
            key
            for key, known in rows.filter(key__in=fingerprints).values_list("key", column)
            if known[:1] not in ("", MAY_HAVE_CHANGED_UNLOGGED)
            and not known.lstrip(DOUBTS).startswith(fingerprints[key][:DIGEST_LENGTH])
        ]
        unmarked = Replace(column, Value(MAY_HAVE_CHANGED), output_field=TextField())
        marked = Concat(Value(mark), unmarked, output_field=TextField())
        rows.filter(key__in=others).update(**{column: marked})


def staged(deployment_id: int, generation: int) -> QuerySet[Fingerprint]:
    return Fingerprint.objects.filter(deployment=deployment_id, generation__gt=generation)


def discard_staged(deployment_id: int, generation: int) -> None:
    """Undoes what runs that did not succeed left behind, before the next one stages under the same generation.

    Such a run may have sent what it staged, so a fingerprint that it would have changed is left in doubt.
    """
    left = staged(deployment_id, generation)
    left.filter(earlier="").delete()
    is_as_before = Q(earlier=F("value")) | Q(earlier__startswith=DOUBTS[0]) | Q(earlier__startswith=DOUBTS[1])
    doubted = Concat(Value(MAY_HAVE_CHANGED), F("earlier"), output_field=TextField())
    left.update(value=Case(When(is_as_before, then=F("earlier")), default=doubted), generation=generation)


def doubt_for_good(deployment: Deployment) -> None:
    """For when a success clears the delivery log, which can then no longer tell what became of the doubts."""
    discard_staged(deployment.pk, deployment.memory_generation)
    recent = staged(deployment.pk, deployment.memory_generation - 2).filter(value__startswith=MAY_HAVE_CHANGED)
    recent.update(value=Concat(Value(MAY_HAVE_CHANGED_UNLOGGED), Substr("value", 2), output_field=TextField()))
