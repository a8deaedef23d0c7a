"""A run leads to the rows of the table that it wrote to."""

from console.accounts.roles import Role
from console.audit.models import Entry
from tests.failed_records.conftest import READ, payroll  # noqa: F401
from tests.support.clients import Api, add_user, signed_in

LOAD = {"id": "load", "type": "sql_write", "connection": "hr", "from": "people", "table": "paid"}


def test_the_rows_are_for_builders_who_may_use_the_connection(payroll, api, pages):  # noqa: F811
    run = payroll.build([READ | {"sql": "select id, abs(pay) as pay from people"}, LOAD]).run()["id"]
    path = f"/runs/{run}/tables/load"
    assert f'href="{path}/"' in pages.get(f"/runs/{run}/").text
    assert "<td>30</td>" in pages.get(f"{path}/").text
    payroll.sql("with n(i) as (select 1 union all select i + 1 from n limit 5000) insert into paid select i, 0 from n")
    found = api.get(path)
    assert (found["rows"][0], len(found["rows"]), found["has_more"]) == ({"id": 1, "pay": 10}, 100, True)
    assert Entry.objects.filter(action="export.download").count() == 2
    api.get(f"/runs/{run}/tables/people", status=404)

    database = {"type": "database", "url": f"sqlite:///{payroll.folder}/hr.db"}
    api.put("/connections/hr", database | {"granted_to": {"roles": [Role.USER]}})
    operator = add_user("cy", Role.USER)
    Api(operator).get(path, status=403)
    assert path not in signed_in(operator).get(f"/runs/{run}/").text

    api.put("/connections/hr", database | {"granted_to": {}})
    stranger = add_user("ben", Role.DEVELOPER)
    Api(stranger).get(path, status=403)
    assert path not in signed_in(stranger).get(f"/runs/{run}/").text

    payroll.sql("drop table paid")
    assert "paid" in api.get(path, status=409)["detail"]
