"""No page or list asks the database more often because there is more in it."""

from contextlib import contextmanager

import pytest
from django.apps import apps
from django.core.management.color import no_style
from django.db import connection, transaction

from benchmarks import filling, history
from console.integrations import programs
from runs.runtimes import health
from runs.upcoming import soonest
from tests.support.addresses import addresses

DAYS = 2


@contextmanager
def queries_made():
    """Django's own capture spells out each query's values, which on SQLite takes a second query."""
    queries = []

    def note(execute, sql, *rest):
        queries.append(sql)
        return execute(sql, *rest)

    with connection.execute_wrapper(note):
        yield queries


def counts(pages, api, integrations):
    found = {}
    with transaction.atomic():
        with connection.cursor() as cursor:  # the addresses name the first of each kind
            for sql in connection.ops.sequence_reset_sql(no_style(), apps.get_models()):
                cursor.execute(sql)
        history.seed(integrations, DAYS)
        filling.fill()
        for address in [*addresses(DAYS), "/reports/due-times/", "/reports/due-times/export/"]:
            client = api.client if address.startswith(("/api/", "/metrics")) else pages
            health.forget()
            soonest.forget()
            programs._cache.clear()
            with queries_made() as queries:
                response = client.get(address)
                response.getvalue()
            found[address] = response.status_code, len(queries)
        transaction.set_rollback(True)
    return found


@pytest.mark.slow
def test_query_counts_do_not_grow_with_the_data(engine, pages, api):
    few, many = counts(pages, api, 7), counts(pages, api, 30)
    assert {address: (few[address], many[address]) for address in many if many[address] > few[address]} == {}
    assert {address for address, (status, _) in many.items() if "?" in address and status != 200} == set()
