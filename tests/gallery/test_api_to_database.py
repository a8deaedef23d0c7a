import pytest

from tests.gallery.conftest import only
from tests.support.vendors import Fusion
from tests.support.web import Answer, WebServer

PATH = "/fscmRestApi/resources/11.13.18.05/suppliers"
BLANKS = {"service": "crm", "database": "erp", "table": "suppliers"}


@pytest.fixture(autouse=True)
def table(sql):
    sql("create table suppliers (id integer primary key, name varchar(40))")


@pytest.fixture
def server(api):
    with WebServer() as server:
        api.put("/connections/crm", {"type": "http", "base_url": server.url})
        yield server


def test_a_run_that_fails_on_a_later_page_writes_nothing_and_the_next_writes_all(api, sql, use):
    with Fusion([{"SupplierId": n, "Supplier": f"No. {n}", "Extra": True} for n in range(60)]) as fusion:
        api.put("/connections/crm", fusion.connection)
        fields = {"id": "SupplierId", "name": "Supplier"}
        feed = use("api-to-database", **BLANKS, path=PATH, records="items", paging="offset", fields=fields)
        feed.go()
        before = sql("select * from suppliers order by id")
        assert before == [(n, f"No. {n}") for n in range(60)]
        fusion.suppliers[0]["Supplier"] = "Renamed"
        fusion.suppliers.append({"SupplierId": 60, "Supplier": "New"})
        fusion.on(f"GET {PATH}", None, Answer(status=403), None)
        feed.go("failed")
        assert sql("select * from suppliers order by id") == before
        feed.go()
    assert sql("select * from suppliers order by id") == [(0, "Renamed"), *before[1:], (60, "New")]


@only("sqlite")
def test_columns_take_the_fields_of_their_names_and_braces_are_text(sql, use, server):
    first = {"data": [{"id": 1, "name": "Alder", "more": 1}], "next": "/second"}
    server.on("*", first, {"data": [{"id": 2, "name": "Birch"}]})
    use("api-to-database", **BLANKS, path="/list?q={{run.id}}", records="data", paging="next_url", next_at="next").go()
    assert sql("select * from suppliers") == [(1, "Alder"), (2, "Birch")]
    assert server.requests[0].query == {"q": "{{run.id}}"}


@only("sqlite")
def test_any_name_of_a_field_is_only_a_name(sql, use, server):
    name = '"] }} {{ \\ é'
    server.on("*", [], [{"id": 1, name: "Alder"}])
    feed = use("api-to-database", **BLANKS, paging="link_header", fields={"id": "id", "name": name})
    feed.go()
    feed.go()
    assert sql("select * from suppliers") == [(1, "Alder")]


@only("sqlite")
def test_a_first_page_never_passes_for_the_whole(use, server):
    server.on("*", {"items": [{"id": 1, "name": "Alder"}], "hasMore": True})
    assert (
        "more pages" in use("api-to-database", **BLANKS, records="items", paging="link_header").go("failed")["reason"]
    )


@only("sqlite")
@pytest.mark.parametrize(
    ("blanks", "field"),
    [
        ({"paging": None}, "paging"),
        ({"paging": "cursor"}, "next_at"),
        ({"next_at": "next"}, "next_at"),
        ({"path": "https://example.com/list"}, "path"),
        ({"fields": {"name": "name"}}, "fields"),
        ({"fields": {"id": "id", "nome": "name"}}, "fields"),
    ],
)
def test_a_fault_names_its_blank(api, server, blanks, field):
    refusal = api.post("/templates/api-to-database/use", BLANKS | {"paging": "page"} | blanks, status=422)
    assert [error["field"] for error in refusal["errors"]] == [field]
