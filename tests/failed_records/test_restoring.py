from runs.management.commands.after_restore import advice
from runs.operations import restoring
from tests.support.engine import at


def test_a_restore_warns_of_the_items_that_may_have_been_delivered_since(payroll, api, pages, monkeypatch):
    monkeypatch.setattr(restoring, "_number_runs_from", lambda first: None)  # no rollback takes a sequence back
    payroll.build().run()
    restoring.finish(at("08:00"))
    assert "1 failed record that may have been delivered since" in "".join(advice())
    assert api.get("/restore/repeats")["items"][0]["failed_records"] == 1
    assert "1 may have been delivered" in pages.get("/runtimes/-/restore/").text
