import io

import pytest
from openpyxl import load_workbook

from console.accounts.roles import Role
from console.flows.records.portions import BATCH_SIZE
from tests.designer.conftest import FormValues
from tests.failed_records.conftest import FILES
from tests.support.clients import HTMX, Api, add_user, signed_in


@pytest.fixture
def ids(payroll):
    payroll.sql("insert into people values (4, '=Zoë', -40), (5, 'Eve', -50)")
    payroll.build().run()
    return [item["id"] for item in payroll.items()]


def test_items_are_grouped_by_cause_and_found_by_value(payroll, pages, ids):
    [group] = payroll.api.get("/failed-records/causes")["items"]
    assert (group["records"], len(payroll.items(f"group={group['group']}"))) == (3, 3)
    assert [item["id"] for item in payroll.items("q=zoë")] == [ids[1]]
    for address in ("/failed-records/", "/integrations/FEED/failed-records/"):
        page = pages.get(address, {"q": "EVE"}).text
        assert ("name: Eve" in page, "name: Ben" in page) == (True, False)


def test_all_means_those_that_the_page_showed(payroll, pages, ids):
    address = f"/failed-records/dismiss/?newest={ids[1]}&integration=FEED"
    assert "Dismiss 2 records?" in pages.get(address, headers=HTMX).text
    assert pages.post(address, {"reason": "Paid by hand"}, headers=HTMX).text == ""
    assert payroll.states() == ["dismissed", "dismissed", "open"]
    [entry] = payroll.api.get("/audit?action=failed_record.dismiss&target=FEED")["items"]
    said = {name: change["after"] for name, change in entry["changes"].items()}
    assert said == {"items": f"{ids[0]}\N{EN DASH}{ids[1]}", "reason": "Paid by hand"}
    assert "None of these is still waiting" in pages.post(address, {"reason": "Twice"}, headers=HTMX).text


def test_a_correction_keeps_types_and_another_persons_change(payroll, pages, ids):
    address = f"/failed-records/{ids[0]}/correct/"
    opened = FormValues(pages.get(address, headers=HTMX).text).values
    assert "Type a number" in pages.post(address, opened | {"field-2": "twenty"}, headers=HTMX).text
    Api(add_user("bob", Role.ADMINISTRATOR)).patch(f"/failed-records/{ids[0]}", {"record": {"name": "Benjamin"}})
    refused = pages.post(address, opened | {"field-2": " 20 "}, headers=HTMX).text
    assert "bob changed this" in refused
    assert pages.post(address, FormValues(refused).values, headers=HTMX).text == ""
    assert payroll.items()[0]["record"] == {"id": 2, "name": "Benjamin", "pay": 20}
    assert "Benjamin" not in str(payroll.api.get("/audit"))


def test_the_workbook_has_each_record_as_text_and_numbers(pages, ids):
    header, *rows = load_workbook(io.BytesIO(pages.get("/failed-records/export/").getvalue())).active.rows
    assert [cell.value for cell in header[-3:]] == ["id", "name", "pay"]
    assert [(cell.value, cell.data_type) for cell in rows[1][-2:]] == [("=Zoë", "s"), (-40, "n")]


def test_the_workbook_takes_records_with_different_fields_and_long_values(payroll, pages):
    payroll.build().run()
    payroll.drop("may.csv", "hours\n" + "long" * 10_000 + "\n" + "lots\n" * BATCH_SIZE)
    hours = {"id": "rows", "type": "map", "from": "files", "fields": {"hours": "{{ row.hours | number }}"}}
    payroll.build([FILES, hours], code="HOURS").run()
    rows = list(load_workbook(io.BytesIO(pages.get("/failed-records/export/").getvalue())).active.values)
    assert [row[-2:] for row in (*rows[:2], rows[-1])] == [("pay", "hours"), (-20, None), (None, "lots")]


@pytest.mark.parametrize("role", [Role.AUDITOR, Role.MONITOR, Role.USER])
def test_without_access_a_person_sees_no_value_and_changes_nothing(ids, role):
    user = add_user("ida", role)
    api, pages = Api(user), signed_in(user)
    seen = [api.get(f"/failed-records{rest}") for rest in ("", "/causes", f"/{ids[0]}")]
    seen += [pages.get(f"/failed-records/{rest}").text for rest in ("", f"{ids[0]}/", f"{ids[0]}/correct/")]
    assert len(seen[0]["items"]) == 3
    assert "Ben" not in str(seen)
    assert api.get("/failed-records?q=Ben")["items"] == []
    api.patch(f"/failed-records/{ids[0]}", {"record": {"pay": 1}}, status=403)
    api.post("/failed-records/retry", {"ids": ids}, status=403)
    api.post("/failed-records/dismiss", {"ids": ids, "reason": "No"}, status=403)


def test_a_filter_that_is_left_blank_narrows_nothing(payroll):
    payroll.build().run()
    assert len(payroll.items("integration=&state=&run=")) == 1
    assert [each["field"] for each in payroll.api.get("/failed-records?state=shut", status=422)["errors"]] == ["state"]
