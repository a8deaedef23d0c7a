import pytest

from console.accounts.roles import Role
from console.connectors.folder.driver import LocalFolder
from tests.support.clients import HTMX, add_user
from tests.support.feeds import Feed
from tests.waiting.office import STATEMENT, Load, cron, on


@pytest.fixture(autouse=True)
def remote_folder(monkeypatch):
    """As on a server whose clock proves nothing. A real folder's times are not on the test's clock."""
    monkeypatch.setattr(LocalFolder, "still_for", lambda *_: 0.0)


def test_it_starts_once_the_days_file_has_stopped_changing(office, engine, pages):
    bank, ledger = office.bank(), office.ledger(STATEMENT)
    for other in ["statement-2027-01-03.csv", "statement-2027-01-04.csv.part"]:
        (bank / other).write_text("a\n")
    engine.look("10:00")
    office.watch(15)
    [wanted] = ledger.last["waiting_for"]
    assert (wanted["pattern"], wanted["reason"]) == ("statement-2027-01-04.csv", "It has not arrived.")
    for size in range(1, 5):
        (bank / "Statement-2027-01-04.CSV").write_text("a\n" * size)
        office.watch(4)
    assert ledger.unmet() == ["It is still being written."]
    office.watch(8)
    assert (ledger.last["status"], ledger.last["conditions"][0]["files"]) == ("queued", ["Statement-2027-01-04.CSV"])
    assert "Statement-2027-01-04.CSV" in pages.get(f"/runs/{ledger.last['id']}/").text


def test_a_file_that_goes_again_is_waited_for_again_but_not_by_a_resubmit(office, engine, api):
    file = office.bank() / "statement-2027-01-04.csv"
    office.load("AP", "0 11 * * *")
    ledger = office.ledger(STATEMENT, on("AP", "same_day"))
    file.write_text("a\n")
    engine.look("10:00")
    office.watch(10)
    assert ledger.unmet() == ["It is not due yet."]
    file.unlink()
    office.watch(6)
    engine.run_until("11:00")
    assert ledger.unmet() == ["It has not arrived."]
    file.write_text("a\n")
    office.watch(14)
    engine.work()
    file.unlink()
    assert api.post(f"/runs/{ledger.last['id']}/resubmit")["status"] == "queued"


def test_a_file_that_an_earlier_run_took_ends_no_wait(office, engine, api, monkeypatch):
    files = {"connection": "bank", "pattern": "*.csv"}
    (office.bank() / "monday.csv").write_text("a\n1\n")
    monkeypatch.setattr(LocalFolder, "still_for", lambda *_: 60.0)
    ledger = Feed(api, [{"id": "take", "type": "read_files", "only_new": True, **files}], code="LEDGER")
    ledger.start(cron("0 10 * * *", wait_for=[files]))
    for day in (0, 1):
        engine.look("10:00", days=day)
        office.watch(10)
        engine.work()
    assert ledger.history() == ["10:00 succeeded", "10:00 waiting"]
    assert ledger.runs()[1]["waiting_for"][0]["reason"] == "Only what an earlier run took is there."
    (office.folder / "tuesday.csv").write_text("a\n2\n")
    office.watch(6)
    run = ledger.runs()[1]
    assert (run["status"], run["conditions"][0]["files"]) == ("queued", ["tuesday.csv"])


def test_it_looks_only_with_the_run_as_users_access(office, engine, api):
    (office.bank() / "statement-2027-01-04.csv").write_text("a\n")
    add_user("uma", Role.USER)
    ledger = Load(api, "LEDGER")
    ledger.start(cron("0 10 * * *", wait_for=[STATEMENT]), run_as="uma")
    engine.look("10:00")
    office.watch(15)
    assert ledger.unmet() == ["The run-as user uma has no access to the connection “bank”."]
    office.bank(granted_to={"users": ["uma"]})
    office.watch(15)
    assert ledger.last["status"] == "queued"


def test_a_failing_connection_is_tried_ever_less_often_until_it_is_changed(office, engine, monkeypatch):
    (bank := office.bank() / "gone").mkdir()
    office.bank(path=str(bank))
    ledger = office.ledger(STATEMENT)
    bank.rmdir()
    looks, submit = [], office.watcher.threads.submit
    monkeypatch.setattr(office.watcher.threads, "submit", lambda *given: looks.append(1) or submit(*given))
    engine.look("10:00")
    office.watch(70)
    assert len(looks) == 4
    assert "bank" in ledger.unmet()[0]
    office.bank()
    office.watch(5)
    assert ledger.unmet() == ["It has not arrived."]


def test_submit_now_does_not_wait_and_says_what_is_unmet(office, engine, pages):
    (office.bank() / "rates.csv").write_text("a\n")
    office.load("AP")
    ledger = office.ledger(STATEMENT, {"connection": "bank", "pattern": "r*.csv"}, on("AP", "same_day"))
    dialog = pages.get("/integrations/LEDGER/submit/", headers=HTMX).text
    assert "statement-2027-01-04.csv" in dialog
    assert "r*.csv" not in dialog
    run = ledger.post("runs")
    assert (run["status"], run["waiting_for"]) == ("queued", [])
    assert [each["reason"] for each in run["conditions"]] == ["It has not arrived.", "", "It is not due yet."]


@pytest.mark.parametrize("step", [{"type": "read_files", "only_new": True}, {"type": "copy_files", "to": "out"}])
def test_if_none_fails_a_run_that_finds_no_new_file(office, engine, api, step, monkeypatch, tmp_path_factory):
    monkeypatch.setattr(LocalFolder, "still_for", lambda *_: 3600.0)
    bank = office.bank()
    api.put("/connections/out", {"type": "folder", "path": str(tmp_path_factory.mktemp("out"))})
    feed = Feed(api, [{"id": "take", "connection": "bank", "pattern": "*.csv", "if_none": "fail", **step}])
    feed.submit()
    engine.work()
    (bank / "a.csv").write_text("a\n1\n")
    feed.submit()
    feed.submit()
    engine.work()
    assert feed.history() == ["submit failed", "submit succeeded", "submit failed"]
    assert feed.runs()[0]["reason"].endswith("There was no file to take from “bank”. It looked for “*.csv”.")


@pytest.mark.parametrize("taking", [{"only_new": True}, {"after": "archive"}])
def test_one_file_ends_one_wait(office, engine, api, monkeypatch, taking):
    bank, ledger = two_waiting(office, engine, api, monkeypatch, taking)
    (bank / "monday.csv").write_text("a\n1\n")
    office.watch(10)
    first, second = ledger.runs()
    assert (first["status"], second["status"]) == ("queued", "waiting")
    assert second["waiting_for"][0]["reason"] == f"Run {first['id']} comes first, and may take what is there."
    engine.work()
    office.watch(10)
    assert ledger.history() == ["10:00 succeeded", "10:00 waiting"]
    (bank / "tuesday.csv").write_text("a\n2\n")
    office.watch(10)
    engine.work()
    assert [api.get(f"/runs/{run['id']}")["steps"][0]["records"] for run in ledger.runs()] == [1, 1]


def test_a_look_that_began_before_a_run_took_the_file_ends_no_wait(office, engine, api, monkeypatch):
    bank, ledger = two_waiting(office, engine, api, monkeypatch, {"after": "archive"})
    (bank / "monday.csv").write_text("a\n1\n")
    office.watch(10)
    while not any(watch.looking for watch in office.watcher.watches.values()):
        office.watch(1)
    engine.work()
    office.watch(1)
    assert ledger.history() == ["10:00 succeeded", "10:00 waiting"]
    assert ledger.runs()[1]["waiting_for"]


def test_a_file_that_the_first_run_leaves_is_the_seconds(office, engine, api, monkeypatch):
    bank, ledger = two_waiting(office, engine, api, monkeypatch, {"only_new": False})
    (bank / "rates.csv").write_text("a\n1\n")
    for _ in range(2):
        office.watch(10)
        engine.work()
    assert ledger.history() == ["10:00 succeeded"] * 2


def two_waiting(office, engine, api, monkeypatch, taking):
    monkeypatch.setattr(LocalFolder, "still_for", lambda *_: 60.0)
    bank, files = office.bank(), {"connection": "bank", "pattern": "*.csv"}
    ledger = Feed(api, [{"id": "take", "type": "read_files", **files, **taking}], code="LEDGER")
    ledger.start(cron("0 10 * * *", wait_for=[files], give_up_after_minutes=2880))
    for day in (0, 1):
        engine.look("10:00", days=day)
    return bank, ledger
