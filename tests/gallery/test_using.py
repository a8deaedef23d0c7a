"""What all templates share, through the API and the pages."""

import pytest

from console.accounts.roles import Role
from schedules.gallery.templates import TEMPLATES
from tests.gallery.conftest import only
from tests.support.clients import Api, add_user, signed_in

PAGE = "/integrations/-/templates/"
BLANKS = {"database": "erp", "table": "suppliers", "changed_at": "updated_at", "to": "outbox"}

pytestmark = only("sqlite")


@pytest.fixture(autouse=True)
def tables(sql, outbox):
    sql("create table suppliers (id integer primary key, name text, updated_at datetime)")
    sql("create table keyless (updated_at datetime)")


def test_the_list_says_what_each_template_asks_for(api):
    listed = {template["code"]: template for template in api.get("/templates")["items"]}
    assert len(listed) == len(TEMPLATES)
    assert api.get("/templates/copy-new-files") == listed["copy-new-files"]
    assert set(listed["changed-rows-to-file"]["blanks"]["required"]) == set(BLANKS)
    assert "copy-new-files" in api.post("/templates/copy-files/use", status=404)["detail"]


def test_it_gives_a_draft_and_a_stopped_schedule_in_the_users_zone(api):
    dev = Api(add_user("dev", Role.DEVELOPER, time_zone="Asia/Tokyo"))
    first, second = (dev.post("/templates/message-and-stop/use") for _ in range(2))
    assert (first["schedule"]["state"], first["schedule"]["time_zone"]) == ("stopped", "Asia/Tokyo")
    assert api.get("/integrations/MESSAGE_AND_STOP_2") == second["integration"]
    assert not any(each["active"] for each in api.get("/integrations")["items"])
    assert [entry["action"] for entry in api.get("/audit?limit=2")["items"]] == ["schedule.add", "integration.add"]
    dev.post("/templates/message-and-stop/use", {"code": "MESSAGE_AND_STOP"}, status=409)


@pytest.mark.parametrize(
    ("blanks", "field", "cause"),
    [
        ({"database": "nowhere"}, "database", "no connection"),
        ({"database": "outbox"}, "database", "needs database"),
        ({"table": "supplier"}, "table", "Did you mean “suppliers”?"),
        ({"table": "keyless"}, "key", "no primary key"),
        ({"columns": ["id", "1; drop table suppliers"]}, "columns", "id, name, updated_at"),
        ({"colour": "red"}, "colour", "no such field"),
    ],
)
def test_a_fault_names_its_blank_and_nothing_is_added(api, blanks, field, cause):
    [error] = api.post("/templates/changed-rows-to-file/use", BLANKS | blanks, status=422)["errors"]
    assert error["field"] == field
    assert cause in error["message"]
    assert api.get("/integrations")["items"] == []


def test_a_connection_that_is_not_granted_is_neither_offered_nor_opened(api, sql, outbox):
    dev = add_user("dev", Role.DEVELOPER)
    assert "may not use" in Api(dev).post("/templates/changed-rows-to-file/use", BLANKS, status=403)["detail"]
    assert "Ask a ServiceAdministrator" in signed_in(dev).get(f"{PAGE}changed-rows-to-file/").text
    granted = {"granted_to": {"users": ["dev"]}}
    api.put("/connections/outbox", {"type": "folder", "path": str(outbox), **granted})
    api.put("/connections/other", {"type": "database", "url": f"sqlite:///{outbox / 'missing'}", **granted})
    for page in (signed_in(dev).get, signed_in(dev).post):
        text = page(f"{PAGE}changed-rows-to-file/", BLANKS).text
        assert 'value="other"' in text
        assert 'value="erp"' not in text
        assert "keyless" not in text


def test_every_template_is_reached_from_the_empty_list_and_from_create(pages):
    assert PAGE in pages.get("/integrations/-/create/").text
    for address in [f"{PAGE}{template.slug}/" for template in TEMPLATES]:
        assert address in pages.get("/integrations/").text
        assert address in pages.get(PAGE).text
        assert pages.get(address).status_code == 200
    assert PAGE not in signed_in(add_user("vic", Role.VIEWER)).get("/integrations/").text


def test_an_administrator_is_led_to_the_connection_that_is_missing(pages):
    text = pages.get(f"{PAGE}monthly-email/").text
    assert "/connections/-/new/smtp/" in text
    assert "/connections/-/new/database/" not in text


def test_a_database_that_does_not_answer_says_so(api, pages, outbox):
    api.put("/connections/erp", {"type": "database", "url": f"sqlite:///{outbox / 'missing'}"})
    assert "Its tables can&#x27;t be read." in pages.get(f"{PAGE}changed-rows-to-file/").text
    assert api.post("/templates/changed-rows-to-file/use", BLANKS, status=422)["errors"][0]["field"] == "database"


def test_the_form_maps_columns_and_keeps_what_was_typed(api, pages):
    api.put("/connections/crm", {"type": "http", "base_url": "http://127.0.0.1"})
    typed = {"name": "Mine", "service": "crm", "paging": "cursor", "database": "erp", "table": "suppliers"}
    typed |= {"fields_0": "SupplierId", "fields_1": " Supplier ", "fields_2": ""}
    text = pages.post(f"{PAGE}api-to-database/", typed).text
    assert "Say where the reply holds" in text
    assert 'value="SupplierId"' in text
    assert pages.post(f"{PAGE}api-to-database/", typed | {"next_at": "next"}).url == "/integrations/MINE/"
    fields = api.get("/integrations/MINE")["steps"][1]["fields"]
    assert fields == {"id": '{{ row["SupplierId"] }}', "name": '{{ row["Supplier"] }}'}
