import json
import os
import re
from html import unescape

import pytest

from console.accounts.roles import Role
from console.audit.models import Entry
from console.integrations.designer.file_names import follow_format
from tests.designer.conftest import READ
from tests.support.clients import HTMX, add_user, signed_in
from tests.support.web import Answer, WebServer

FILES = {"id": "files", "type": "read_files", "connection": "inbox"}
CALL = {"id": "call", "type": "http", "connection": "web", "path": "/items"}
TEMPLATES = "/integrations/-/templates"


@pytest.fixture
def inbox(api, tmp_path):
    (folder := tmp_path / "inbox" / "in").mkdir(parents=True)
    names = ["orders_0301.csv", "orders_0302.csv", "orders_void_0302.csv", "<b>.txt", "~$lock.csv", "x\udcff.csv"]
    for age, name in enumerate(names):
        (folder / name).write_text("id\n1\n")
        os.utime(folder / name, (10**9 - age, 10**9 - age))
    api.put("/connections/inbox", {"type": "folder", "path": str(folder.parent)})
    return folder


@pytest.fixture
def service(api):
    def items(request):
        skipped = int(request.query.get("skip", 0))
        return {"skip": skipped, "total": 3, "data": {"items": [{"id": n} for n in (1, 2, 3)][skipped : skipped + 2]}}

    with WebServer() as server:
        server.on("GET /items", items)
        api.put("/connections/web", {"type": "http", "base_url": server.url})
        yield server


def called(designer, step):
    address = f"/integrations/FEED/design/pick/?do=try&step={step}&edition={designer.stored.edition}"
    return designer.client.post(address, headers=HTMX).text


def proposed(html):
    return unescape(re.search(r'name="picked" value="([^"]*)" checked', html)[1])


def test_a_folder_is_listed_with_the_patterns_for_a_file(api, inbox):
    assert api.get("/connections/inbox/files")["folders"] == ["in"]
    found = api.get("/connections/inbox/files?folder=in&search=0302&file=orders_0301.csv")
    assert [file["path"] for file in found["files"]] == ["in/orders_0302.csv", "in/orders_void_0302.csv"]
    assert [(each["pattern"], each["total"]) for each in found["patterns"]] == [
        ("in/orders_[0-9]*.csv", 2),
        ("in/orders_0301.csv", 1),
        ("in/*.csv", 3),
    ]
    assert "can't leave" in api.get("/connections/inbox/files?folder=../", status=422)["detail"]
    assert Entry.objects.filter(action="connection.browse", target="inbox").count() == 3
    assert api.get("/audit/verify")["intact"]
    inbox.parent.rename(inbox.parent.with_name("unmounted"))
    assert "does not exist" in api.get("/connections/inbox/files", status=422)["detail"]


def test_a_clicked_file_gives_the_step_its_pattern(designer, inbox):
    designer.load(FILES | {"pattern": "in/{{ run.id }}*"}, at="steps.0")
    listing = designer.ask("pick", step="steps.0")
    assert ("&lt;b&gt;.txt" in listing, "lock.csv" in listing) == (True, False)
    assert "no longer there" in designer.ask("pick", step="steps.0", file="gone.csv")
    pattern = proposed(designer.ask("pick", step="steps.0", file="orders_void_0302.csv"))
    designer.act("pick", {"picked": pattern}, step="steps.0")
    assert designer.steps[0]["pattern"] == "in/orders_void_*.csv"


def test_one_call_gives_the_step_its_list_and_paging(designer, service, api):
    parameters = [{"name": "region", "default": "EU"}]
    step = CALL | {"query": {"region": "{{ params.region }}"}, "records": "misspelt"}
    designer.load(step, at="steps.0", parameters=parameters)
    assert "Calling" in designer.ask("pick", step="steps.0")
    picked = proposed(called(designer, "steps.0"))
    assert [request.target for request in service.requests] == ["/items?region=EU"]
    designer.act("pick", {"picked": picked}, step="steps.0")
    assert (designer.steps[0]["records"], designer.steps[0]["paging"]) == (
        "data.items",
        {"kind": "offset", "parameter": "skip"},
    )
    assert api.post("/integrations/FEED/try")["steps"][0]["records"][:2] == [{"id": 1}, {"id": 2}]


def test_only_a_get_is_sent(designer, service):
    designer.load(CALL | {"id": "first", "method": "DELETE"}, CALL | {"method": "POST"}, at="steps.1")
    assert "only a run sends it" in called(designer, "steps.1")
    assert service.requests == []


def test_lists_are_found_in_xml_and_csv_and_a_failure_is_told(api, service):
    xml = "<r><next>/x?p=2</next><all><Order id='1'/><Order id='2'/></all></r>"
    service.on("GET /xml", Answer(xml, headers={"Content-Type": "text/xml"}))
    service.on("GET /csv", Answer("id,name\n1,Acme\n", headers={"Content-Type": "text/csv"}))
    service.on("GET /down", Answer(status=403))
    [orders] = api.post("/connections/web/try", {"path": "/xml"})["items"]
    assert (orders["records"], orders["total"], orders["paging"]) == ("Order", 2, {"kind": "next_url", "field": "next"})
    assert api.post("/connections/web/try", {"path": "/csv"})["items"][0]["fields"] == ["id", "name"]
    assert "403" in api.post("/connections/web/try", {"path": "/down"}, status=422)["detail"]


def test_nothing_is_shown_without_a_grant(designer, inbox, service):
    designer.load(FILES | {"pattern": "in/*"}, CALL)
    stranger = signed_in(add_user("dev", Role.DEVELOPER))
    for address in [
        "/integrations/FEED/design/pick/?step=steps.0",
        f"/integrations/FEED/design/pick/?step=steps.1&edition={designer.stored.edition}",
        f"{TEMPLATES}/xml-orders/pick/?source=inbox&folder=in",
        f"{TEMPLATES}/api-to-database/pick/?service=web&path=/items",
    ]:
        assert "orders_" not in stranger.get(address, headers=HTMX).text
        assert "picked" not in stranger.post(f"{address}&do=try", headers=HTMX).text
    assert service.requests == []


def test_a_template_takes_the_picked_list_and_paging(pages, api, service, erp):
    address = f"{TEMPLATES}/api-to-database/pick/?service=web&path=/items"
    reply = pages.post(address, {"picked": proposed(pages.post(f"{address}&do=try", headers=HTMX).text)}, headers=HTMX)
    blanks = json.loads(reply.headers["HX-Trigger"])["picked"]["blanks"]
    form = {"name": "Items", "service": "web", "path": "/items", "database": "erp", "table": "suppliers"}
    pages.post(f"{TEMPLATES}/api-to-database/", form | blanks | {"fields_0": "id"})
    step = api.get("/integrations/ITEMS")["steps"][0]
    assert (step["records"], step["paging"]) == ("data.items", {"kind": "offset", "parameter": "skip"})


def test_a_template_shows_its_file_and_writes_none(pages, erp, inbox):
    form = {"name": "Out", "database": "erp", "table": "suppliers", "changed_at": "updated_at", "to": "inbox"}
    form |= {"format": "csv", "delimiter": ";", "columns": ["id", "name"]}
    shown = pages.post(f"{TEMPLATES}/changed-rows-to-file/file/", form, headers=HTMX).text
    assert re.search(r"suppliers-[\d-]+\.csv", shown)
    assert "1;Acme" in shown
    assert list(inbox.parent.iterdir()) == [inbox]


def test_the_format_and_the_delimiter_are_chosen_from_lists(designer, erp):
    designer.load(READ, {"id": "out", "type": "write_file", "from": "read", "path": "out.json"}, at="steps.1")
    designer.change({"step.format": "csv"})
    assert designer.form.values["step.path"] == ["out.csv"]
    assert "tab" in designer.form.options["step.delimiter"]
    shown = designer.change({"step.delimiter": "|"}, do="try", of="steps.1")
    assert ("out.csv" in shown, "1|Acme" in shown) == (True, True)


@pytest.mark.parametrize(
    ("before", "change", "after"),
    [
        (("a.csv.gz.pgp", ""), {"format": "json"}, ("a.json.gz.pgp", "json")),
        (("a-{{ run.id }}", ""), {"format": "xlsx"}, ("a-{{ run.id }}.xlsx", "xlsx")),
        (("a.dat", ""), {"format": "csv"}, ("a.dat", "csv")),
        (("a.csv", "csv"), {"format": "fixed"}, ("a.txt", "fixed")),
        (("a.csv", "csv"), {"path": "a.json"}, ("a.json", "json")),
        (("a.csv", "json"), {"if_empty": "skip"}, ("a.csv", "json")),
    ],
)
def test_the_name_and_the_format_follow_each_other(before, change, after):
    was = dict(zip(("path", "format"), before, strict=True))
    follow_format(step := was | change, was)
    assert (step["path"], step["format"]) == after


@pytest.mark.parametrize(
    ("step", "field", "right"),
    [
        ({"type": "write_file", "from": "files", "path": "old/{{ 4 / 2 }}.csv"}, "path", "in/{{ 4 / 2 }}.csv"),
        ({"type": "copy_files", "pattern": "*.csv", "to": "inbox"}, "folder", "in"),
    ],
)
def test_the_folder_that_files_go_to_is_browsed(designer, inbox, step, field, right):
    designer.load(FILES | {"pattern": "in/*.csv"}, {"id": "out", "connection": "inbox", **step}, at="steps.1")
    assert "Choose a folder" in designer.html
    shown = designer.ask("pick", step="steps.1", field=field, folder="in")
    assert "orders_0301.csv" in shown
    designer.act("pick", {"picked": re.search(r'name="picked" value="([^"]*)"', shown)[1]}, step="steps.1", field=field)
    assert designer.steps[1][field] == right


def test_a_service_with_no_path_is_previewed_once_its_list_is_known(designer, service):
    bare = {"id": "call", "type": "http", "connection": "web"}
    assert "data-wanted" not in designer.load(bare, at="steps.0")
    assert "data-wanted" in designer.load(bare | {"records": "data.items"}, at="steps.0")


def test_a_connection_that_a_step_lacks_is_added_from_the_step(designer):
    designer.load()
    html = designer.act("add", {"step": "http"}, to="steps.0")
    assert "/connections/-/new/http/?next=/integrations/FEED/design/%3Fat%3Dsteps.0" in html
