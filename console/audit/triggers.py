"""Database triggers that keep the trail append-only. They stop accidents, but the database's owner can drop them."""

from typing import Any

from django.db import connections

from console.audit.models import APPEND_ONLY, Entry

TABLE = Entry._meta.db_table
INSTALL = {
    "sqlite": [
        f"CREATE TRIGGER IF NOT EXISTS audit_no_{verb} BEFORE {verb} ON {TABLE}"
        f" BEGIN SELECT RAISE(ABORT, '{APPEND_ONLY}'); END"
        for verb in ("update", "delete")
    ],
    "postgresql": [
        "CREATE OR REPLACE FUNCTION audit_refuse() RETURNS trigger LANGUAGE plpgsql"
        f" AS $$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = '{APPEND_ONLY}'; END $$",
        f"CREATE OR REPLACE TRIGGER audit_append_only BEFORE UPDATE OR DELETE ON {TABLE}"
        " FOR EACH ROW EXECUTE FUNCTION audit_refuse()",
    ],
}


def install(using: str, **kwargs: Any) -> None:
    """After every migration, because SQLite loses a table's triggers when it rebuilds the table."""
    with connections[using].cursor() as cursor:
        for statement in INSTALL[connections[using].vendor]:
            cursor.execute(statement)
