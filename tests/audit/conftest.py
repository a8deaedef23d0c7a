from concurrent.futures import ThreadPoolExecutor

import pytest
from django.conf import settings
from django.db import connection

from console.accounts.roles import Role
from runs.seals import chain_walk, sealing
from runs.seals.result import Verification
from tests.support.clients import Api, add_user


@pytest.fixture
def auditor(db):
    return Api(add_user("ida", Role.AUDITOR))


def seal():
    list(sealing.seal())


def faults(head=""):
    return [fault.detail for fault in chain_walk.verify(Verification.expecting(head)).faults]


def as_owner(sql, *values):
    """What whoever owns the database can do, triggers or not."""
    with connection.cursor() as cursor:
        if settings.EMBEDDED:
            cursor.execute("DROP TRIGGER IF EXISTS audit_no_update")
            cursor.execute("DROP TRIGGER IF EXISTS audit_no_delete")
        else:
            cursor.execute("DROP TRIGGER IF EXISTS audit_append_only ON audit_entry")
        cursor.execute(sql, values)


def in_threads(*functions):
    """Each has its own connection to the database."""

    def run(function):
        try:
            return function()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(functions)) as pool:
        return list(pool.map(run, functions))
