from decimal import Decimal

import pytest

from console.accounts.roles import Role
from console.audit.models import Entry
from tests.designer.conftest import READ, FormValues
from tests.support.clients import Api, add_user
from tests.support.databases import KINDS, scratch_database


def test_a_computed_field_gets_its_column(designer, erp):
    erp("create table pay (id integer primary key)")
    fields = {"id": "{{ row.id }}", "Net pay": "{{= [amount] * 1.5 }}", "who": "{{ row.name }}"}
    rows = {"id": "rows", "type": "map", "from": "read", "fields": fields}
    write = {"id": "write", "type": "sql_write", "from": "rows", "connection": "erp", "table": "pay"}
    designer.load(READ, rows, write, at="steps.2")
    assert "add those columns to the table" in designer.change(do="try", of="steps.1")
    proposed = FormValues(designer.ask("columns", step="steps.2")).values
    assert (proposed["type of Net pay"], proposed["type of who"]) == (["decimal"], ["text"])
    assert "Ready to activate" in designer.act("columns", proposed, step="steps.2")
    assert [row[1:3] for row in erp("pragma table_info(pay)")][1:] == [("Net pay", "NUMERIC"), ("who", "TEXT")]
    assert Entry.objects.filter(action="connection.add_column").count() == 2


@pytest.mark.parametrize("kind", KINDS)
def test_columns_are_added_beside_the_rows_that_are_there(api, kind, tmp_path):
    with scratch_database(kind, tmp_path) as sql:
        sql("create table pay (id integer)")
        sql("insert into pay values (1)")
        api.put("/connections/erp", sql.document())

        def add(*names, by=api, status=422):
            columns = [{"name": name, "type": "decimal"} for name in names]
            return by.post("/connections/erp/columns", {"table": "pay", "columns": columns}, status=status)

        assert "two columns called “ID”" in add("net", "ID")["detail"]
        assert "Use only letters" in add("net (€)")["detail"]
        add("net", by=Api(add_user("dev", Role.DEVELOPER)), status=403)
        add("net", status=204)
        sql("insert into pay values (2, 0.125)")
        assert [tuple(row) for row in sql("select * from pay order by id")] == [(1, None), (2, Decimal("0.125"))]
