"""Behind pgbouncer in transaction mode, where each transaction may get another session, which other clients share."""

from contextlib import ExitStack, closing
from datetime import UTC, datetime

import psycopg
import pytest

from console.flows.errors import StepError
from console.flows.host import Halted
from tests.connectors.database.conftest import opened
from tests.processes.outside import ended
from tests.support.databases import scratch_database
from tests.support.installation import Forked
from tests.support.servers import PgBouncer

pytestmark = pytest.mark.slow

CARRIED = ("TimeZone", "DateStyle", "application_name", "client_encoding", "standard_conforming_strings")  # per client
CHANGED = f"select name from pg_settings where source = 'session' and name !~ '^transaction' and name not in {CARRIED}"
SHOW_LIMIT = """
from django.db import connection, transaction
with transaction.atomic():
    print(connection.cursor().execute("show lock_timeout").fetchone())
"""


def in_each_session(pool, sql):
    with ExitStack() as stack:
        return [stack.enter_context(closing(psycopg.connect(pool.url))).execute(sql).fetchall() for _ in range(5)]


@pytest.fixture
def database():
    with scratch_database("postgresql", None) as database:
        database(f"alter database {database.engine.url.database} set timezone = 'Asia/Tokyo'")
        yield database


@pytest.fixture
def pool(database):
    """It has several sessions to deal out, and no client may leave a setting in one."""
    with PgBouncer(database.url) as pool:
        with ExitStack() as stack:
            for _ in range(5):
                stack.enter_context(psycopg.connect(pool.url)).execute("select 1")
        yield pool
        assert not any(in_each_session(pool, CHANGED))


def test_tickwell_migrates_serves_runs_and_verifies(pool, outside, tmp_path):
    with Forked(tmp_path / "home", TICKWELL_DATABASE_URL=pool.url) as installation:
        installation.run("migrate")
        api = installation.administrator()
        installation.serve("web")
        installation.start("engine")
        feed = outside.feed(api)
        before, runs = datetime.now(UTC), [feed.submit() for _ in range(3)]
        ended(feed, runs[-1])
        assert feed.history() == ["submit succeeded"] * 3
        assert before < datetime.fromisoformat(api.get(f"/runs/{runs[0]}")["started_at"]) < datetime.now(UTC)
        installation.run("verify_audit")
        assert "30s" in installation.run("shell", "-c", SHOW_LIMIT).stdout
        assert "ERROR" not in installation.log.read_text()


def test_a_connection_reads_writes_and_keeps_its_zone_and_its_limit(database, pool):
    database("create table t (n int primary key, at timestamptz)")
    with opened(pool.url, time_zone="Europe/Berlin", lock_wait=1) as erp:
        for start in range(0, 3000, 500):
            erp.write([{"n": n, "at": datetime(2027, 1, 4, 12, tzinfo=UTC)} for n in range(start, start + 500)], ["n"])
            assert erp.query("select to_char(max(at), 'HH24') as hour from t") == [{"hour": "13"}]
        assert len(erp.query("select * from t")) == 3000
        with closing(psycopg.connect(database.url)) as other:
            other.execute("lock table t")
            for wait in (lambda: erp.query("select * from t"), lambda: erp.execute("delete from t")):
                with pytest.raises(StepError, match="holding a lock"):
                    wait()
        erp.halt_soon()
        with pytest.raises(Halted):
            erp.query("select pg_sleep(600)")
