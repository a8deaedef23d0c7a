"""Scratch databases, on a SQLite file or on the servers at TEST_POSTGRES_URL and TEST_MYSQL_URL."""

import os
from contextlib import contextmanager
from uuid import uuid4

import pytest
import sqlalchemy
from sqlalchemy.exc import OperationalError

from console.connectors.database import addresses

SERVERS = {
    "postgresql": os.environ.get("TEST_POSTGRES_URL", "postgresql://postgres@127.0.0.1/postgres"),
    "mysql": os.environ.get("TEST_MYSQL_URL", "mysql://root@127.0.0.1/mysql"),
}
KINDS = ["sqlite", *SERVERS]


class Scratch:
    """An empty database. Calling it runs SQL there, past Tickwell, and returns any rows."""

    def __init__(self, kind, url):
        self.kind, self.url = kind, url
        self.engine = sqlalchemy.create_engine(
            addresses.parsed(url),
            poolclass=sqlalchemy.NullPool,
            isolation_level="AUTOCOMMIT",
            # Or PyMySQL would read the system's certificates for each statement.
            connect_args={"ssl_disabled": True} if kind == "mysql" and "ssl" not in url else {},
        )

    def __call__(self, sql):
        with self.engine.connect() as connection:
            result = connection.execution_options(no_parameters=True).exec_driver_sql(sql)
            return [tuple(row) for row in result] if result.returns_rows else None

    def document(self, **settings):
        """A connection to it."""
        return {"type": "database", "name": "Scratch", "url": self.url, **settings}


@contextmanager
def scratch_database(kind, folder, url=None, *, like=None):
    """`url` is another server's. On PostgreSQL it can start as a copy of the one that it is `like`."""
    name = f"tickwell_{uuid4().hex}"
    if kind == "sqlite":
        (folder / name).touch()
        yield Scratch(kind, f"sqlite:///{folder / name}")
        return
    server = Scratch(kind, url or SERVERS[kind])
    how = f" template {like.engine.url.database}" if like else " character set utf8mb4" * (kind == "mysql")
    try:
        server(f"create database {name}{how}")
    except OperationalError as error:
        pytest.skip(f"No {kind} server answers: {error.orig}")
    try:
        yield Scratch(kind, sqlalchemy.make_url(server.url).set(database=name).render_as_string(hide_password=False))
    finally:
        server(f"drop database {name}" + " with (force)" * (kind == "postgresql"))
