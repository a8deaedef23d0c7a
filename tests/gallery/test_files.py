"""The two templates that take files, from a real SFTP server."""

import pytest

from tests.gallery.conftest import names_in, only


@pytest.fixture
def loader(sql, use, partner):
    sql("create table orders (id integer primary key, quantity integer)")
    return use("csv-to-database", source="partner", database="erp", table="orders")


def test_numbers_are_read_as_the_template_was_told(sql, use, partner):
    sql("create table orders (id integer primary key, quantity integer)")
    (partner / "a.csv").write_text("id,quantity\n1,2.000\n")
    use("csv-to-database", source="partner", database="erp", table="orders", decimal=",").go()
    assert sql("select * from orders") == [(1, 2000)]


def test_files_that_a_failed_run_read_are_loaded_by_the_next(sql, loader, partner):
    (partner / "a.csv").write_text("ID;Quantity\n1;5\n2;many\n")
    run = loader.go()
    assert run["steps"][1]["set_aside"] == 1
    (partner / "a.csv").write_text("id,quantity\n2,6\n3,7\n")
    sql("alter table orders rename to away")
    loader.go("failed")
    assert names_in(partner) == ["a.csv", "archive/a.csv"]
    sql("alter table away rename to orders")
    (partner / "b.csv").write_text('id,quantity\n9,"never closed\n')
    (partner / "c.csv").write_text("id,quantity\n3,8\n")
    loader.go()
    assert sql("select * from orders order by id") == [(1, 5), (2, 6), (3, 8)]
    assert names_in(partner) == ["archive/a (2).csv", "archive/a.csv", "archive/c.csv", "unreadable/b.csv"]
    assert loader.go()["steps"][0]["records"] == 0


@only("sqlite")
def test_a_file_that_is_loaded_again_adds_no_row(sql, loader, partner):
    for _ in range(2):
        (partner / "a.csv").write_text("id,quantity\n1,5\n")
        loader.go()
    assert sql("select * from orders") == [(1, 5)]


@only("sqlite")
def test_files_of_which_no_row_fits_are_not_archived(loader, partner):
    (partner / "a.csv").write_text("quantity\n5\n6\n")
    run = loader.go("failed")
    assert "refused every row" in run["reason"]
    assert (run["steps"][1]["set_aside"], names_in(partner)) == (2, ["a.csv"])


def test_a_copy_that_fails_halfway_goes_on_where_it_stopped(use, partner, outbox):
    feed = use("copy-new-files", source="partner", to="outbox", folder="{{ in }}")
    copies = outbox / "{{ in }}"
    for name in "abc":
        (partner / name).write_text(name)
    (copies / "b").mkdir(parents=True)
    feed.go("failed")
    assert names_in(copies) == ["a"]
    (copies / "a").unlink()
    (copies / "b").rmdir()
    feed.go()
    assert (names_in(copies), names_in(partner)) == (["b", "c"], ["a", "b", "c"])
    assert feed.go()["steps"][0]["records"] == 0


@pytest.mark.parametrize(
    ("blanks", "field"),
    [({}, "folder"), ({"folder": "../up"}, "folder"), ({"folder": "in", "pattern": "/etc/*"}, "pattern")],
)
def test_a_fault_names_its_blank(api, outbox, blanks, field):
    refusal = api.post("/templates/copy-new-files/use", {"source": "outbox", "to": "outbox", **blanks}, status=422)
    assert [error["field"] for error in refusal["errors"]] == [field]
