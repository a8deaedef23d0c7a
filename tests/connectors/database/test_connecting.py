import shutil
import socket
import ssl

import pymysql
import pytest
from django.db import connection as own_database
from sqlalchemy import make_url

from console.common.errors import Invalid
from console.connections import store
from console.connectors import egress_policy
from console.connectors.database import addresses
from console.connectors.database.mysql.driver import MySQLDriver
from console.connectors.database.postgresql.driver import PostgreSQLDriver
from console.flows.errors import StepError
from runs.operations.connections import editing, testing
from tests.connectors.database.conftest import only, opened
from tests.support.tls import identity


def save(url, **settings):
    return editing.save("erp", {"type": "database", "url": url, **settings}, by=None)


def verdict(url, **settings):
    return testing.test(save(url, **settings), by=None)


def changed(url, **parts):
    return make_url(url).set(**parts).render_as_string(hide_password=False)


def test_a_test_says_what_it_found(db, sql):
    sql("create table t (id integer)")
    ok, message = verdict(sql.url)
    assert ok
    assert "and found 1 table." in message


@pytest.mark.parametrize(
    ("typed", "url", "password"),
    [
        ("postgres://u:pw@h:5432/d", "postgres://u@h:5432/d", "pw"),
        ("mysql+mysqldb://u:p@s:s/w?rd#@h/d", "mysql+mysqldb://u@h/d", "p@s:s/w?rd#"),
        ("mariadb://u:p%40w@h/d", "mariadb://u@h/d", "p@w"),
        ("postgresql://u@h/d?password=pw&sslmode=require", "postgresql://u@h/d?sslmode=require", "pw"),
        ("postgresql://u:pw@h/d?application_name=a@b", "postgresql://u@h/d?application_name=a@b", "pw"),
        ("sqlite:////srv/a:b@c.db", "sqlite:////srv/a:b@c.db", ""),
    ],
)
def test_a_password_in_the_address_becomes_a_secret(db, typed, url, password):
    connection = save(typed)
    assert connection.document()["url"] == url
    assert connection.configured().password.get_secret_value() == password


@pytest.mark.parametrize(
    "url",
    [
        *["erp", "jdbc:mysql://h/d", "db2://h/d", "postgresql://h:port/d", "postgresql://h:99999/d"],
        *["mysql://h/d?local_infile=1", "mssql://h/d?odbc_connect=x", "oracle://scott/tiger@h"],
        *["sqlite://", "sqlite:///erp.db", "sqlite:///:memory:", "sqlite:///file:/srv/erp.db?uri=true"],
    ],
)
def test_an_address_that_cannot_be_used_is_refused(db, url):
    with pytest.raises(Invalid, match=r"^url: "):
        save(url)


def test_every_host_in_an_address_is_seen_by_the_guard():
    url = addresses.parsed("postgresql://a,b/d?host=c:5433&host=/run/postgresql&hostaddr=::1,e")
    assert addresses.hosts(url) == ["a", "b", "c", "::1", "e"]


def test_a_missing_file_is_never_created(db, tmp_path):
    assert verdict(f"sqlite:///{tmp_path}/erp.db") == (False, f"There is no file {tmp_path}/erp.db.")
    assert not list(tmp_path.iterdir())


def test_a_file_that_is_no_database(db, tmp_path):
    (tmp_path / "erp.db").write_text("id,name\n" * 100)
    assert verdict(f"sqlite:///{tmp_path}/erp.db").message.startswith("The file is not a SQLite database.")


@only("postgresql", "mysql")
def test_a_wrong_user_or_database_is_named(db, sql):
    stranger = verdict(changed(sql.url, username="nobody_here"), password="s3cret")
    assert stranger.message.startswith("The database refused the user name or password.")
    assert "s3cret" not in stranger.message
    editing.delete(store.named("erp"), by=None)
    assert verdict(changed(sql.url, database="none_such")).message.startswith("The server has no such database")


@pytest.mark.parametrize("server", [PostgreSQLDriver, MySQLDriver])
def test_a_server_that_is_down_or_silent(db, server, monkeypatch):
    for option in {"connect_timeout", "read_timeout"} & set(server.options):
        monkeypatch.setitem(server.options, option, 1)
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        url = f"{server.dialect}://u@127.0.0.1:{listener.getsockname()[1]}/d"
        assert verdict(url).message.startswith("The database server can't be reached.")
        listener.listen()
        assert verdict(url).message.startswith("The database server did not answer in time.")


def test_no_connection_reaches_the_database_of_tickwell(db, tmp_path):
    own = own_database.settings_dict
    if own_database.vendor == "postgresql":
        url = f"postgres://{own['USER']}:{own['PASSWORD']}@/{own['NAME']}?host={own['HOST']}&port={own['PORT'] or 5432}"
    else:
        url = save(f"sqlite:///{tmp_path}/link").settings["url"]
        (tmp_path / "link").symlink_to(own["NAME"])
    connection = save(url) if own_database.vendor == "postgresql" else store.named("erp")
    with pytest.raises(StepError, match="no connection may reach") as raised, connection.open():
        pass
    assert raised.value.connection == "erp"


@only("sqlite", "postgresql")
def test_the_database_of_tickwell_is_known_by_its_tables(db, sql):
    for table in egress_policy.OWN_TABLES:
        sql(f"create table {table} (id integer)")
    assert verdict(sql.url) == (False, "That is Tickwell's own database, which no connection may reach.")
    for table in egress_policy.OWN_TABLES:
        sql(f"drop table {table}")


@only("sqlite")
@pytest.mark.parametrize("statement", ["attach :path as other", "vacuum into :path", "pragma soft_heap_limit = 0"])
def test_a_statement_reaches_no_further_than_its_file(erp, tmp_path, statement):
    with pytest.raises(StepError):
        erp.execute(statement, path=str(tmp_path / "other.db"))
    assert not list(tmp_path.iterdir())


@only("sqlite")
def test_a_path_may_hold_any_character(sql, tmp_path):
    sql("create table t as select 1 as id")
    shutil.copy(make_url(sql.url).database, tmp_path / "é #1.db")
    with opened(f"sqlite:///{tmp_path}/é #1.db") as erp:
        assert erp.query("select * from t") == [{"id": 1}]


@only("mysql")
def test_mysql_reads_certificates_only_when_it_is_to_check_one(sql, tmp_path, monkeypatch):
    usual = pymysql.Connection(defer_connect=True).ctx
    monkeypatch.setattr(ssl.SSLContext, "load_default_certs", lambda *_: pytest.fail("It read them."))
    with opened(sql.url) as session:
        own = session.driver.raw.ctx
    for name in ("verify_mode", "check_hostname", "minimum_version", "options"):
        assert getattr(own, name) == getattr(usual, name)

    (authority := tmp_path / "ca.pem").write_text(identity().certificate)
    checking = MySQLDriver.dial(None, None, [], {"ssl": {"ca": str(authority)}, "defer_connect": True}).ctx
    assert (checking.verify_mode, checking.check_hostname) == (ssl.CERT_REQUIRED, True)
