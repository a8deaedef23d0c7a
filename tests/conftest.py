import gc
import os
import time
from unittest.mock import patch

import pytest
import time_machine
from _pytest import runner
from django.db.backends.sqlite3.base import DatabaseOperations
from hypothesis import settings

from console.accounts.roles import Role
from console.common.call_stack import call_with_room
from console.integrations.designer import automatic_try
from runs.forecast import durations, plans
from runs.runtimes import clock, health
from runs.upcoming import soonest
from tests.second_pass import depends_on_database, uses_database
from tests.support.clients import Api, add_user
from tests.support.engine import Engine, at

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# These go first, so that the run doesn't end with one worker on a long test and the others idle.
LONGEST = {"test_chaos.py", "test_never_breaks.py", "test_first_day.py", "test_routes.py", "test_query_counts.py"}
# Fixtures that start a process, or need a server.
SLOW_FIXTURES = {"installation", "either_database", "browser", "fresh_demo", "backup", "sites", "sshd", "scratch"}
SLOW_FIXTURES |= {"dovecot", "s3"}
# Their tests go to one worker, so that each is set up once.
COSTLY_FIXTURES = {"backup", "dovecot", "s3", "scratch"}


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="run only the tests of `make quick`")
    parser.addoption("--fail-on-skip", action="store_true", help="count a skipped test as a failure")
    parser.addoption("--database-tests", action="store_true", help="run only the tests that TEST_DATABASE_URL bears on")


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        if shared := COSTLY_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.xdist_group(min(shared)))
    yield  # xdist reads the groups, and pytest-django sorts
    if config.getoption("--database-tests"):
        items[:] = filter(depends_on_database, items)
    if config.getoption("--quick"):
        items[:] = quick(items)
    # The small tests go last, where they fill the time that the slow ones spend waiting.
    items.sort(key=lambda item: (item.path.name not in LONGEST, not (uses_database(item) or is_slow(item))))


def is_slow(item):
    return item.get_closest_marker("slow") or SLOW_FIXTURES & set(item.fixturenames)


def quick(items):
    """None that is slow, and of those that use the database, only the first in each file."""
    sampled = set()
    for item in items:
        if is_slow(item):
            continue
        if uses_database(item):
            if item.path in sampled:
                continue
            sampled.add(item.path)
        yield item


def pytest_collection_finish():
    gc.freeze()  # so that no later collection walks the modules and the tests


def pytest_runtest_protocol(item, nextitem):
    return call_with_room(runner.pytest_runtest_protocol, item, nextitem)


@pytest.fixture
def either_database():
    """For real processes that run on the database that TEST_DATABASE_URL chooses."""


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers(config):
    """Twice the cores, because the tests on real processes mostly wait. The quick ones don't."""
    return min((1 if config.getoption("--quick") else 2) * (os.cpu_count() or 1), 8)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--fail-on-skip"):
        report.outcome, report.longrepr = "failed", f"Skipped, which this run forbids: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def just_started():
    """Or pages would warn that no scheduler runs, depending on how long the tests before had taken."""
    health.start_afresh()
    for cache in (soonest, plans, durations):
        cache.forget()  # since each test's rows are numbered from 1 again
    automatic_try._cache.clear()


@pytest.fixture(autouse=True, scope="session")
def flushable_trail():
    """Django empties SQLite's tables with DELETE, which the trail's trigger refuses. Each flush puts it back."""
    flush = DatabaseOperations.sql_flush
    with pytest.MonkeyPatch.context() as patch:
        lifted = ["DROP TRIGGER IF EXISTS audit_no_delete"]
        patch.setattr(DatabaseOperations, "sql_flush", lambda *args, **kwargs: lifted + flush(*args, **kwargs))
        yield


@pytest.fixture
def admin(db):
    return add_user("ada", Role.ADMINISTRATOR)


@pytest.fixture
def api(admin):
    """The API, as an administrator."""
    return Api(admin)


@pytest.fixture
def pages(request, client, admin):
    """The pages, as an administrator."""
    if "engine" in request.fixturenames:
        request.getfixturevalue("engine")  # first, so that the sign-in is dated by its clock
    client.force_login(admin, "django.contrib.auth.backends.ModelBackend")
    return client


@pytest.fixture
def engine(db):
    """The scheduler and a worker, with the clock stopped at 08:00 on a Monday. A move is time passing, not a jump."""
    with time_machine.travel(at("08:00"), tick=False) as traveller, patch.object(clock, "uptime", time.time):
        yield Engine(traveller)
