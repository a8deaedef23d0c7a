import pytest

from tests.gallery.conftest import only
from tests.support.vendors import FusionJobs
from tests.support.web import Answer

BLANKS = {"database": "erp", "table": "invoices", "file_name": "Invoices.csv", "fusion": "fusion", "process": 1}
BLANKS |= {
    "account": "fin/payables/import",
    "job": "/oracle/apps/ess/financials/payables;APXIIMPT",
    "parameters": "N,7",
}
LINES = {"lines_table": "items", "link": "id", "lines_file_name": "Lines.csv"}
LOADER, IMPORT = "InterfaceLoaderController", ("APXIIMPT", "N,7")


@pytest.fixture
def fusion(api, sql, monkeypatch):
    monkeypatch.setattr("runs.worker.control.RunControl.sleep", lambda self, seconds: None)
    sql("create table invoices (id integer primary key, day date, note varchar(20))")
    sql("create table items (id integer, amount decimal(9, 2))")
    add(sql, 1)
    with FusionJobs() as fusion:
        api.put("/connections/fusion", fusion.connection)
        yield fusion


@pytest.fixture
def feed(use, fusion):
    return use("fusion-fbdi", **BLANKS, **LINES)


def add(sql, id):
    sql(f"insert into invoices values ({id}, '2027-01-03', '=A, B')")
    sql(f"insert into items values ({id}, -1.25), ({id}, 3.75)")


def load(document):
    return LOADER, f"1,{document},N,N"


def invoices_in(fusion):
    return [[line[0] for line in files["Invoices.csv"].splitlines()] for files in fusion.documents.values()]


def test_new_rows_are_loaded_and_imported_once(sql, feed, fusion):
    feed.go()
    assert fusion.documents == {"101": {"Invoices.csv": '1,2027/01/03,"=A, B"\n', "Lines.csv": "1,-1.25\n1,3.75\n"}}
    feed.go()
    add(sql, 2)
    feed.go()
    assert fusion.documents["102"]["Lines.csv"] == "2,-1.25\n2,3.75\n"
    assert fusion.jobs == [load(101), IMPORT, load(102), IMPORT]


@only("sqlite")
@pytest.mark.parametrize("ending", ["ERROR", "ERROR in child"])
def test_a_load_that_failed_is_sent_again(use, fusion, ending):
    feed = use("fusion-fbdi", **BLANKS)
    fusion.endings[LOADER] = [ending]
    failed = feed.go("failed")
    assert "could not load" in failed["reason"]
    feed.resubmit(failed)
    assert invoices_in(fusion) == [["1"], ["1"]]
    assert fusion.jobs == [load(101), load(102), IMPORT]


@only("sqlite")
def test_an_import_that_failed_is_submitted_again_without_loading_its_rows_twice(feed, fusion):
    fusion.endings["APXIIMPT"] = ["ERROR", "WARNING"]
    failed = feed.go("failed")
    assert "import failed" in failed["reason"]
    feed.resubmit(failed, "failed")
    feed.go()
    assert fusion.jobs == [load(101), IMPORT, IMPORT, IMPORT]


@only("sqlite")
def test_a_job_that_was_lost_sight_of_is_still_followed_when_new_rows_have_come(sql, feed, fusion):
    fusion.endings[LOADER] = ["ERROR"]
    fusion.on(f"GET {fusion.PATH}", Answer(status=403), None)
    feed.go("failed")
    add(sql, 2)
    failed = feed.go("failed")
    assert "could not load" in failed["reason"]
    feed.resubmit(failed)
    assert invoices_in(fusion) == [["1"], ["2"], ["1"]]
    assert fusion.jobs == [load(101), load(102), IMPORT, load(103), IMPORT]


@only("sqlite")
def test_a_job_that_fusion_does_not_take_fails_the_run(use, fusion):
    use("fusion-fbdi", **BLANKS | {"job": "misspelt,APXIIMPT"}).go("failed")
    assert fusion.jobs == [load(101)]


@only("sqlite")
def test_a_row_waits_for_its_lines(sql, feed, fusion):
    sql("insert into invoices (id) values (2)")
    feed.go()
    sql("insert into items values (2, 5)")
    feed.go()
    assert (invoices_in(fusion), feed.causes()) == ([["1"], ["2"]], [])
