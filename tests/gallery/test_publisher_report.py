import pytest

from tests.gallery.conftest import only
from tests.support.vendors import Publisher

REPORT = "/Custom/R&D/Suppliers.xdo"
CSV = '\ufeffID,SUPPLIER_NAME\n1,"Müller, Söhne"\n2,Birch\n'


@pytest.fixture
def publisher(api):
    with Publisher() as publisher:
        api.put("/connections/fusion", publisher.connection)
        publisher.reports[REPORT] = CSV
        yield publisher


@pytest.fixture
def feed(sql, use, publisher):
    sql("create table suppliers (id integer primary key, name varchar(40))")
    report = {"report": "/Shared Folders/Custom/R&D/Suppliers", "parameters": ["P_UNIT = <a=b> & {{ c }}"]}
    target = {"database": "erp", "table": "suppliers", "fields": {"id": "id", "name": "SUPPLIER_NAME"}}
    return use("bi-publisher-report", fusion="fusion", **report, **target)


def test_a_report_is_loaded_and_loaded_again(sql, feed, publisher):
    feed.go()
    assert publisher.parameters == {"P_UNIT": "<a=b> & {{ c }}"}
    publisher.reports[REPORT] = CSV.replace("Birch", "Cedar")
    feed.go()
    assert sql("select * from suppliers order by id") == [(1, "Müller, Söhne"), (2, "Cedar")]


@only("sqlite")
def test_a_report_with_no_rows_is_harmless(sql, feed, publisher):
    for text in ("", "\ufeff\n", "ID,SUPPLIER_NAME\n"):
        publisher.reports[REPORT] = text
        feed.go()
    assert sql("select * from suppliers") == []


@only("sqlite")
@pytest.mark.parametrize("status", [200, 500])
def test_a_fault_fails_the_run_with_its_reason(sql, feed, publisher, status, monkeypatch):
    monkeypatch.setattr("runs.worker.control.RunControl.sleep", lambda self, seconds: None)
    publisher.on("*", publisher.fault("Access denied", status))
    assert "Access denied" in feed.go("failed")["reason"]
    assert sql("select * from suppliers") == []


@only("sqlite")
def test_a_report_in_another_format_is_refused(feed, publisher):
    publisher.media_type = "text/xml"
    assert "did not come as CSV" in feed.go("failed")["reason"]
