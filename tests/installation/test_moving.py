import sqlite3
from contextlib import closing

import pytest
from django.apps import apps

from tests.installation.conftest import refusal, stop
from tests.support.databases import scratch_database
from tests.tables.conftest import COUNTRIES, PATH, ROWS


@pytest.fixture
def postgresql(tmp_path):
    with scratch_database("postgresql", tmp_path) as database:
        yield database


def embedded(installation, sql):
    with closing(sqlite3.connect(installation.home / "tickwell.sqlite3")) as database, database:
        return database.execute(sql).fetchall()


def test_an_installation_carries_on_after_the_move(installation, postgresql, payroll):
    serve = installation.serve()
    api = installation.administrator()
    first = payroll.set_up(api)
    api.put(PATH, COUNTRIES)
    table = api.put(PATH, COUNTRIES | {"rows": ROWS[1:]})
    schedule, trail = api.post("/integrations/PAY/schedule/start"), api.get("/audit")["items"]
    assert "Stop it first" in refusal(installation, "move_to_postgresql", postgresql.url)
    stop(serve)
    embedded(installation, "update sqlite_sequence set seq = 500 where name = 'runs_run'")  # as after pruning

    installation.run("move_to_postgresql", postgresql.url)
    for model in apps.get_models(include_auto_created=True):
        count = f'select count(*) from "{model._meta.db_table}"'
        assert postgresql(count) == embedded(installation, count), model
    assert "has moved to PostgreSQL" in refusal(installation, "serve", "--port", installation.port)

    installation.environment["TICKWELL_DATABASE_URL"] = postgresql.url
    installation.serve()
    assert api.get("/integrations/PAY/schedule") == schedule
    assert api.get(PATH) == table
    assert api.get("/audit")["items"][-len(trail) :] == trail
    assert "Finished runs checked: 0" not in installation.run("verify_audit").stdout
    assert payroll.check_carries_on(api, first)["id"] == 501


def test_a_move_that_fails_leaves_both_sides_as_they_were(installation, postgresql):
    installation.run("adduser", "ada", "--role", "Auditor")
    assert "address of a PostgreSQL" in refusal(installation, "move_to_postgresql", "sqlite:///other")
    postgresql("create table invoices (id int)")
    assert "is not empty" in refusal(installation, "move_to_postgresql", postgresql.url)
    postgresql("drop table invoices")

    embedded(installation, "update accounts_user set name = 'A' || char(0)")
    assert "the table accounts_user" in refusal(installation, "move_to_postgresql", postgresql.url)
    assert postgresql("select tablename from pg_tables where schemaname = 'public'") == []
    assert embedded(installation, "select id from audit_entry where action = 'installation.move'") == []


def test_migrate_prepares_an_empty_postgresql_which_can_be_moved_to_until_it_is_used(installation, postgresql):
    installation.run("adduser", "ada", "--role", "Auditor")
    installation.environment["TICKWELL_DATABASE_URL"] = postgresql.url
    assert "tickwell migrate" in refusal(installation, "token", "ada")
    installation.run("migrate")
    del installation.environment["TICKWELL_DATABASE_URL"]
    installation.run("move_to_postgresql", postgresql.url)
    assert postgresql("select username from accounts_user") == [("ada",)]
    (installation.home / "moved-to-postgresql").unlink()
    assert "is not empty" in refusal(installation, "move_to_postgresql", postgresql.url)


def test_every_field_is_stored_in_a_form_that_postgresql_reads_unchanged():
    """A duration, for one, is microseconds in SQLite, and would arrive as seconds."""
    same = ("AutoField", "IntegerField", "CharField", "TextField", "BooleanField", "DateTimeField", "DateField")
    same += ("ForeignKey", "OneToOneField", "GenericIPAddressField", "BinaryField", "FloatField")
    fields = [field for model in apps.get_models() for field in model._meta.concrete_fields]
    assert [field for field in fields if not field.get_internal_type().endswith(same)] == []
