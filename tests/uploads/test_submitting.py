from hashlib import sha256

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from console.accounts.roles import Role
from console.uploads import store
from console.uploads.models import Chunk, Upload
from runs.processes import retention
from tests.support.clients import HTMX, Api, add_user, signed_in
from tests.support.databases import scratch_database
from tests.support.feeds import Feed, ical
from tests.support.workbooks import saved_as

ORDERS = b"id,amount\n1,10\n2,20\n"
FILE = [{"name": "orders", "type": "file"}]
READ = {"id": "rows", "type": "read_files", "content": "{{ params.orders }}"}
STEPS = [
    READ,
    {"id": "typed", "type": "map", "from": "rows", "fields": {"amount": "{{ row.amount | number }}"}},
    {"id": "say", "type": "message", "text": "{{ typed.count }} from {{ rows.files[0] }}"},
]
FAILS = {"id": "end", "type": "stop", "outcome": "failed"}


def sent(content=ORDERS, name="orders.csv"):
    return SimpleUploadedFile(name, content)


def submit(feed, content=ORDERS, name="orders.csv", status=201, **fields):
    return feed.api.post_form(f"{feed.path}/runs", {"orders": sent(content, name), **fields}, status=status)


def prune():
    list(retention.prune())


@pytest.fixture
def feed(engine, api, monkeypatch):
    monkeypatch.setattr(store, "CHUNK_BYTES", 1000)
    return Feed(api, STEPS, parameters=[*FILE, {"name": "batch"}])


def test_a_run_reads_its_file_and_keeps_it(engine, api, feed):
    content = saved_as("xlsx", Orders=[["id", "amount"], [1, 10], [2, 20.5]])
    id = submit(feed, content, "März.xlsx", mode="adhoc", batch="7")["id"]
    engine.work()
    run = feed.run(id)
    assert (run["trigger"], run["steps"][-1]["message"]) == ("adhoc", "2 from März.xlsx")
    value = {"name": "März.xlsx", "size": len(content), "sha256": sha256(content).hexdigest()}
    assert run["parameters_before"] == {"orders": value, "batch": "7"}
    assert Chunk.objects.count() > 1
    assert api.send("GET", f"/api/v1/runs/{id}/files/orders", b"") == (200, content)
    assert feed.get("parameters") == {"orders": None, "batch": ""}
    assert api.get("/audit/verify")["intact"]


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        (b"", "orders.csv", "“orders.csv” is empty."),
        (ORDERS, "orders.pdf", "its format is not known"),
        (ORDERS, "orders.xlsx", "This is not a workbook"),
        (b'id,amount\n1,"10\n', "orders.csv", "line 2: A quotation mark"),
        (b"id,price\n1,10\n", "orders.csv", "“orders.csv” lacks the column “amount”. It has “id”, “price”."),
    ],
)
def test_a_file_that_would_fail_the_run_is_refused_and_not_kept(feed, content, name, cause):
    [error] = submit(feed, content, name, status=422)["errors"]
    assert (error["field"], cause in error["message"]) == ("parameters.orders", True)
    assert (feed.runs(), Upload.objects.count(), Chunk.objects.count()) == ([], 0, 0)


def test_the_limit_is_stated(feed, monkeypatch):
    monkeypatch.setattr(store, "MAX_BYTES", len(ORDERS))
    assert "at most 100 MB" in submit(feed, ORDERS + b"\n", status=413)["detail"]
    submit(feed)


def test_a_file_can_only_be_uploaded(api, feed):
    value = {"name": "orders.csv", "size": len(ORDERS), "sha256": sha256(ORDERS).hexdigest()}
    assert "Choose a file" in feed.post("runs", status=422)["detail"]
    assert "can't be typed" in feed.post("runs", {"parameters": {"orders": value}}, status=422)["detail"]
    assert "can't be typed" in api.patch(f"{feed.path}/parameters", {"orders": value}, status=422)["detail"]
    assert "no file parameter called “batch”" in submit(feed, batch=sent(), status=422)["detail"]
    for unreadable in ("[1", "[" * 5000, '{"batch": 1e99999999999999999999}'):
        assert "JSON object" in submit(feed, parameters=unreadable, status=422)["detail"]
    assign = {"id": "set", "type": "assign", "parameter": "orders", "value": "x"}
    refusal = Feed(api, [assign], code="SET", parameters=FILE, activate=False).post("activate", status=422)
    assert "can't be typed, set or stored" in refusal["detail"]


def test_retries_and_resubmits_read_the_same_file_until_it_is_pruned(engine, api):
    feed = Feed(api, [*STEPS, FAILS], parameters=FILE)
    feed.schedule(ical("FREQ=DAILY", retries=1, retry_delay_minutes=5))
    first = submit(feed)["id"]
    engine.run_until("08:00")
    engine.run_until("08:10")
    submit(feed, b"id,amount\n3,30\n", "other.csv", mode="adhoc")
    engine.work()
    engine.move_to("08:00", days=6)
    api.post(f"/runs/{first}/resubmit", {"mode": "adhoc"})
    engine.work()
    assert [(run["trigger"], run["steps"][2]["message"]) for run in feed.runs()] == [
        ("submit", "2 from orders.csv"),
        ("retry", "2 from orders.csv"),
        ("adhoc", "1 from other.csv"),
        ("resubmit", "2 from orders.csv"),
    ]
    engine.move_to("09:00", days=8)
    prune()
    assert [upload.name for upload in Upload.objects.all()] == ["orders.csv"]
    engine.move_to("09:00", days=13)
    prune()
    assert (Upload.objects.count(), Chunk.objects.count()) == (0, 0)
    assert "is no longer kept" in api.post(f"/runs/{first}/resubmit", status=409)["detail"]
    assert "is no longer kept" in api.get(f"/runs/{first}/files/orders", status=404)["detail"]


def test_a_failed_record_can_be_retried_when_its_file_has_gone(engine, api, tmp_path):
    with scratch_database("sqlite", tmp_path) as sql:
        sql("create table orders (id integer primary key, amount integer check (amount < 15))")
        api.put("/connections/erp", sql.document())
        write = {
            "id": "put",
            "type": "sql_write",
            "from": "rows",
            "connection": "erp",
            "table": "orders",
            "key": ["id"],
        }
        submit(Feed(api, [READ, write], parameters=FILE, on_error="set_aside"))
        engine.work()
        engine.move_to("08:00", days=8)
        prune()
        sql("drop table orders")
        sql("create table orders (id integer primary key, amount integer)")
        [item] = api.get("/failed-records")["items"]
        api.post("/failed-records/retry", {"ids": [item["id"]]})
        engine.work()
        assert (Upload.objects.count(), sql("select * from orders")) == (0, [(2, 20)])


def test_a_waiting_run_keeps_its_file_and_one_copy_is_enough(engine, feed):
    ids = [submit(feed)["id"], submit(feed)["id"]]
    engine.move_to("08:00", days=30)
    prune()
    assert Upload.objects.count() == 1
    engine.work()
    assert [feed.run(id)["status"] for id in ids] == ["succeeded"] * 2


def test_part_of_a_file_never_passes_for_all_of_it(engine, feed):
    id = submit(feed, b"id,amount\n" + b"1,10\n" * 500)["id"]
    Chunk.objects.filter(number=1).delete()
    engine.work()
    assert "is no longer kept" in feed.run(id)["reason"]


def test_no_schedule_and_no_other_integration_can_give_a_file(engine, api, feed):
    feed.schedule(ical("FREQ=DAILY"))
    assert "only Submit Now asks for" in feed.post("schedule/start", status=409)["detail"]
    Feed(api, [{"id": "next", "type": "run_integration", "integration": "FEED"}], code="FIRST").submit()
    later = Feed(api, code="LATER")
    later.start(ical("FREQ=DAILY;BYHOUR=9;BYMINUTE=0"))
    Feed(api, STEPS, code="LATER", parameters=FILE)
    engine.run_until("09:00")
    for run in (*feed.runs(), *later.runs()):
        assert (run["status"], "It needs a file for the parameter “orders”" in run["reason"]) == ("skipped", True)
    assert len(feed.runs()) == len(later.runs()) == 1


def test_the_file_is_for_those_who_may_see_the_runs_records(engine, api, tmp_path):
    api.put("/connections/out", {"type": "folder", "path": str(tmp_path)})
    write = {"id": "file", "type": "write_file", "from": "rows", "connection": "out", "path": "a.csv"}
    feed = Feed(api, [READ, write], parameters=FILE)
    id = submit(feed)["id"]
    for name, role in [("aud", Role.AUDITOR), ("uma", Role.USER)]:
        user = add_user(name, role)
        Api(user).get(f"/runs/{id}/files/orders", status=403)
        page = signed_in(user).get(f"/runs/{id}/").text
        assert ("orders.csv" in page, "Download" in page) == (True, False)
    Api(user).post_form(f"{feed.path}/runs", {"orders": sent()}, status=403)
    assert Upload.objects.count() == 1


def test_try_reads_only_the_users_own_latest_upload(feed, pages):
    assert "Upload a sample" in feed.post("try")["reason"]
    submit(feed)
    assert feed.post("try")["steps"][-1]["message"] == "2 from orders.csv"
    assert "Upload a sample" in Api(add_user("dev", Role.DEVELOPER)).post(f"{feed.path}/try")["reason"]
    pages.post("/integrations/FEED/design/sample/?parameter=orders", {"file": sent(b"id,amount\n3,30\n", "s.csv")})
    assert feed.post("try")["steps"][-1]["message"] == "1 from s.csv"
    assert feed.api.get("/audit/verify")["intact"]


def test_submit_now_asks_for_the_file(engine, feed, pages):
    address = "/integrations/FEED/submit/"
    assert "Up to 100 MB." in pages.get(address, headers=HTMX).text
    assert "Choose a file to upload." in pages.post(address, {"mode": "schedule"}, headers=HTMX).text
    reply = pages.post(address, {"mode": "schedule", "parameters.orders": sent()}, headers=HTMX)
    engine.work()
    run = reply["HX-Redirect"]
    assert f"{run}files/orders/" in pages.get(run).text
    assert pages.get(f"{run}files/orders/").getvalue() == ORDERS
