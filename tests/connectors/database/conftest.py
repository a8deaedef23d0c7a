from contextlib import contextmanager
from threading import Timer

import pytest

from console.connectors.database.declaration import DatabaseConnection
from console.flows.records.batches import Objects
from tests.support.databases import KINDS, scratch_database
from tests.support.flows import FakeControl


class Session:
    """A database as steps see it."""

    def __init__(self, driver):
        self.driver, self.control = driver, FakeControl()

    def query(self, sql, **binds):
        with self.driver.query(sql, binds, self.control) as rows:
            return [record for batch in rows.batches for record in batch.records()]

    def execute(self, sql, **binds):
        return self.driver.execute(sql, binds, self.control)

    def write(self, records, key=(), table="t"):
        with self.driver.writing(table, key, self.control) as write:
            return write(Objects(records))

    def halt_soon(self):
        Timer(0.3, self.control.halt).start()


@contextmanager
def opened(url, **settings):
    document = DatabaseConnection.tidy({"code": "erp", "name": "ERP", "url": url, **settings})
    with DatabaseConnection(**document).open() as driver:
        yield Session(driver)


def only(*kinds):
    return pytest.mark.parametrize("scratch", kinds, indirect=True, scope="module")


@pytest.fixture(scope="module", params=KINDS)
def scratch(request, tmp_path_factory):
    with scratch_database(request.param, tmp_path_factory.mktemp("database")) as database:
        yield database


@pytest.fixture
def sql(scratch):
    """Runs SQL past Tickwell, in a database that has no table `t`."""
    scratch("drop table if exists t")
    return scratch


@pytest.fixture
def erp(sql):
    with opened(sql.url) as session:
        yield session
