import pytest

from tests.gallery.conftest import names_in, only

BLANKS = {"source": "partner", "database": "erp", "table": "orders", "lines_table": "items", "link": "order_id"}
BLANKS |= {"fields": {"id": "@id", "customer": "Customer/Name", "note": "Note?"}}
BLANKS |= {"line_fields": {"sku": "sku", "quantity": "Quantity"}}


@pytest.fixture
def feed(sql, use, partner):
    sql("create table orders (id integer primary key, customer varchar(20), note varchar(20))")
    sql("create table items (order_id integer references orders (id), sku varchar(9), quantity integer)")
    return use("xml-orders", **BLANKS)


def order(id, note="<Note>Soon</Note>", **quantities):
    lines = "".join(f'<Line sku="{sku}"><Quantity>{count}</Quantity></Line>' for sku, count in quantities.items())
    return f'<Order id="{id}"><Customer><Name>Acme</Name></Customer>{note}<Lines>{lines}</Lines></Order>'


def send(folder, name, *orders):
    (folder / name).write_text(f'<Orders xmlns="urn:shop">{"".join(orders)}</Orders>')


def test_an_order_is_saved_whole_or_not_at_all(sql, feed, partner):
    send(partner, "a.xml", order(1, a=1, b=2), order(2, a=1, b="many"), order(3, note="", c=3), order(4))
    (partner / "cut.xml").write_text(f"<Orders>{order(5, a=1)}<Order")
    feed.go()
    assert sql("select * from orders order by id") == [(1, "Acme", "Soon"), (3, "Acme", None)]
    assert sql("select * from items order by 1, 2") == [(1, "a", 1), (1, "b", 2), (3, "c", 3)]
    assert (len(feed.causes()), names_in(partner)) == (2, ["archive/a.xml", "unreadable/cut.xml"])
    send(partner, "b.xml", order(1, b=5), order(2, a=1), order(3, c="none"))
    feed.go()
    assert sql("select * from items order by 1, 2") == [(1, "b", 5), (2, "a", 1), (3, "c", 3)]
    feed.go()


@only("sqlite")
def test_a_file_that_a_failed_run_loaded_is_not_loaded_twice(sql, feed, partner):
    feed.then({"id": "later", "type": "sql_query", "connection": "erp", "sql": "select 1 as n from away"})
    send(partner, "a.xml", order(1, a=1, b=2))
    feed.go("failed")
    sql("create table away (n integer)")
    feed.go()
    assert sql("select * from items") == [(1, "a", 1), (1, "b", 2)]


@only("sqlite")
def test_a_file_may_be_one_order_and_lack_an_optional_element(sql, feed, partner):
    (partner / "a.xml").write_text(order(1, note="", a=1))
    feed.go()
    assert (sql("select * from orders"), sql("select * from items")) == ([(1, "Acme", None)], [(1, "a", 1)])


@only("sqlite")
@pytest.mark.parametrize("misspelt", [{"order": "Ordr"}, {"line": "Items/Item"}])
def test_files_in_which_nothing_is_found_are_not_archived(feed, use, partner, misspelt):
    send(partner, "a.xml", order(1, a=1))
    wrong = use("xml-orders", **BLANKS, **misspelt)
    wrong.submit()
    wrong.engine.work()
    assert "archive/a.xml" not in names_in(partner)
