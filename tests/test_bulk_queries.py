"""The hot path's reading and writing must give just what the ORM gives."""

from datetime import timedelta
from decimal import Decimal

import pytest
from django.core.exceptions import FieldDoesNotExist
from django.db import connection
from django.db.models import Exists, F, Q
from django.forms import model_to_dict
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from console.accounts.roles import Role
from console.db import bulk
from console.db.compiled_query import NotCompilable, compiled_query, use_compiled_queries
from console.integrations.models import Deployment, ParameterChange
from runs.models import Run
from tests.support.engine import at
from tests.support.feeds import Feed

VALUES = [1, True, Decimal("1.0"), "1", {"b": 1, "a": [None]}, {"a": [None], "b": 1}, "50% '; --"]


@pytest.fixture
def changes(api):
    Feed(api)
    deployment = Deployment.objects.get()
    return [
        ParameterChange(
            deployment=deployment,
            name="same",
            value=value,
            at=at("08:00") + timedelta(microseconds=n),
            run_id=n or None,
        )
        for n, value in enumerate(VALUES)
    ]


def stored():
    return [repr(model_to_dict(change)) for change in ParameterChange.objects.order_by("id")]


@pytest.mark.parametrize("most_values", [14, bulk.MAX_VALUES])
def test_rows_are_inserted_and_updated_exactly(changes, monkeypatch, most_values):
    monkeypatch.setattr(bulk, "MAX_VALUES", most_values)
    bulk.insert(changes)
    assert stored() == [repr(model_to_dict(change)) for change in changes]
    for change, value in zip(changes, reversed(VALUES), strict=True):
        change.value, change.run_id, change.at = value, None, at("09:00")
    bulk.update(changes, ["value", "run_id", "at"])
    assert stored() == [repr(model_to_dict(change)) for change in changes]


@pytest.mark.parametrize("names", [["valeu"], ["value", "valeu"]])
def test_an_unknown_field_is_refused_and_nothing_is_written(changes, names):
    bulk.insert(changes)
    before, changes[0].value = stored(), "changed"
    with pytest.raises(FieldDoesNotExist, match="valeu"):
        bulk.update(changes, names)
    assert stored() == before


def test_a_foreign_key_is_updated_by_either_of_its_names(changes, api):
    bulk.insert(changes)
    Feed(api, code="OTHER")
    for name, deployment in zip(["deployment_id", "deployment"], Deployment.objects.order_by("-id"), strict=True):
        changes[0].deployment = deployment
        bulk.update(changes, [name])
        assert ParameterChange.objects.get(pk=changes[0].pk).deployment == deployment


def limited(ids, since, *, limit):
    rows = ParameterChange.objects.filter(pk__in=ids, at__gt=since).order_by("-id")
    return rows.select_related("deployment__version").defer("by")[:limit]


def test_a_compiled_query_gives_what_the_orm_gives_in_one_statement(changes):
    def seen(rows):
        return [(repr(row.value), row.at, row.run_id, row.deployment.version.definition) for row in rows]

    bulk.insert(changes)
    fast, ids = use_compiled_queries()(compiled_query(limited)), [change.pk for change in changes]
    for arguments, limit in [((ids, at("08:00")), 9), ((ids[:3], at("07:00")), 9), ((ids, at("07:00")), 2)]:
        with CaptureQueriesContext(connection) as queries:
            got = seen(fast(*arguments, limit=limit))
        assert (got, len(queries)) == (seen(limited(*arguments, limit=limit)), 1)
    with CaptureQueriesContext(connection) as queries:
        assert (fast([], at("07:00"), limit=9), len(queries)) == ([], 0)


ROWS = ParameterChange.objects.order_by("id")


@pytest.mark.parametrize("keys", [[], [None], [1, None], {2, 3}, {1: "a"}, [99]])
@pytest.mark.parametrize(
    "query",
    [
        lambda keys: ROWS.filter(run_id__in=keys),
        lambda keys: ROWS.exclude(run_id__in=keys),
        lambda keys: ROWS.filter(Q(run_id__in=keys) | Q(run_id=None)),
        lambda keys: ROWS.values_list("id", Exists(ROWS.filter(run_id__in=keys))),
    ],
)
def test_an_empty_list_and_none_among_the_keys_mean_what_they_mean_to_the_orm(changes, query, keys):
    bulk.insert(changes)
    with use_compiled_queries():
        assert compiled_query(query)(keys) == list(query(keys))


def test_what_can_not_be_compiled_is_refused(changes):
    refused = [
        (lambda run: ROWS.filter(run_id=run), None),
        (lambda run: ROWS.filter(run_id=run), Decimal(1)),
        (lambda deployment: ROWS.filter(deployment=deployment), changes[0].deployment),
        (lambda time: ROWS.filter(at=time), at("08:00").replace(tzinfo=None)),
        (lambda times: ROWS.filter(at__in=times), [at("08:00")]),
        (lambda run: ROWS.filter(run_id=run) if run else ROWS, 0),
        (lambda flag: ROWS if flag is True else ROWS.none(), True),
        (lambda role: ROWS if role is Role.USER else ROWS.none(), Role.USER),
        (lambda run: ROWS if run == 1 else ROWS.none(), 1),
        (lambda run: ROWS if run != 1 else ROWS.none(), 1),
        (lambda run: ROWS if run in (1, 2) else ROWS.none(), 1),
        (lambda run: {1: ROWS}.get(run, ROWS.none()), 1),
        (lambda name: ROWS.filter(name=f"{name}e"), "sam"),
        (lambda name: ROWS.filter(name=name, at__lt=timezone.now()), "same"),
        (lambda name: ROWS.filter(name=name).values_list("id", flat=True), "same"),
        (lambda name: ROWS.filter(name=name).values_list("id", named=True), "same"),
        (lambda name: ROWS.filter(name=name).values("id"), "same"),
        (lambda name: ROWS.filter(name=name).annotate(other=F("id")), "same"),
        (lambda name: ROWS.filter(name=name).prefetch_related("deployment"), "same"),
        (lambda pk: Deployment.objects.filter(pk=pk).select_related("schedule"), 1),
    ]
    limits = [
        (lambda limit: ROWS[:limit], -1),
        (lambda limit: ROWS[1:limit], 2),
        (lambda limit: ROWS[: limit + 1], 2),
        (lambda limit: ROWS.filter(pk__in=ROWS.values("id")[:limit]), 2),
    ]
    with use_compiled_queries():
        for query, argument in refused:
            with pytest.raises(NotCompilable):
                compiled_query(query)(argument)
        for query, limit in limits:
            with pytest.raises(NotCompilable):
                compiled_query(query)(limit=limit)


def test_an_unsaved_row_is_what_the_model_would_make(engine):
    values = {"deployment": Deployment(pk=7), "version_id": 3, "parent": None, "trigger": "schedule"}
    first, second, expected = bulk.unsaved(Run, **values), bulk.unsaved(Run, **values), Run(**values)
    assert vars(first) | {"_state": None} == vars(expected) | {"_state": None}
    assert first._state.adding
    assert first.deployment is values["deployment"]
    assert first.steps is not second.steps
    with pytest.raises(FieldDoesNotExist):
        bulk.unsaved(Run, triger="schedule")
