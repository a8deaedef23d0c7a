"""The hot path's reading and writing must give just what the ORM gives."""

from datetime import timedelta
from decimal import Decimal

import pytest
from django.db import connection
from django.forms import model_to_dict
from django.test.utils import CaptureQueriesContext

from console.db import bulk
from console.db.compiled_query import compiled_query
from console.integrations.models import Deployment, ParameterChange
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


def test_a_prepared_query_gives_what_the_orm_gives_in_one_statement(changes):
    def query(ids, since, *, most):
        rows = ParameterChange.objects.filter(pk__in=ids, at__gt=since).order_by("-id")
        return rows.select_related("deployment__version").defer("by")[:most]

    def seen(rows):
        return [(repr(row.value), row.at, row.run_id, row.deployment.version.definition) for row in rows]

    bulk.insert(changes)
    fast, ids = compiled_query(query), [change.pk for change in changes]
    for arguments, most in [((ids, at("08:00")), 9), ((ids[:3], at("07:00")), 9), ((ids, at("07:00")), 2)]:
        with CaptureQueriesContext(connection) as queries:
            got = seen(fast(*arguments, most=most))
        assert (got, len(queries)) == (seen(query(*arguments, most=most)), 1)
    assert fast([], at("07:00"), most=9) == []
