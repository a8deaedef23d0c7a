"""From a failure on the Dashboard to an honest all-clear."""

from playwright.sync_api import expect

from tests.browser.acts import press, sign_in
from tests.support.feeds import Feed
from tests.support.servers import eventually
from tests.support.web import Answer, WebServer

POST = {"id": "pay", "type": "http", "connection": "bank", "method": "POST", "path": "/pay"}


def test_a_failure_is_acknowledged_made_good_and_not_sent_twice(installation, page):
    api, dialog = installation.administrator(), page.get_by_role("dialog")
    with WebServer() as bank:
        bank.on("POST /pay", Answer(status=400), Answer(status=400), {})
        api.put("/connections/bank", {"type": "http", "base_url": bank.url})
        feed = Feed(api, [POST])

        def fail():
            run = feed.submit()
            eventually(lambda: feed.run(run)["status"] == "failed")
            return run

        fail()
        sign_in(page)
        page.get_by_role("button", name="Acknowledge: Feed").click()
        dialog.get_by_label("Note").fill("The bank is looking into it")
        failed = fail()
        press(page, "Acknowledge")
        expect(dialog).to_contain_text("happened again")
        expect(dialog).to_contain_text("2 runs in a row")
        press(page, "Acknowledge")
        expect(page.get_by_text("1 acknowledged item has not cleared yet")).to_be_visible()
        expect(page.get_by_text("The bank is looking into it")).to_be_visible()

        page.get_by_role("link", name="Feed").click()
        page.get_by_role("button", name="Resubmit").click()
        expect(dialog).to_contain_text("No step of this run wrote or sent anything")
        dialog.get_by_label("Ad hoc").check()
        press(page, "Resubmit")
        resubmitted = eventually(lambda: feed.run(failed)["made_good_by"])
        page.wait_for_url(f"**/runs/{resubmitted}/")  # or the dialog's redirect would cancel the next navigation

        page.goto(f"/runs/{failed}/")
        expect(page.get_by_text("Made good by")).to_be_visible()
        page.get_by_role("button", name="Resubmit").click()
        press(page, "Resubmit")
        expect(dialog.get_by_role("alert")).to_contain_text("already made good")
        page.goto("/")
        expect(page.get_by_text("Nothing needs attention")).to_be_visible()
        assert len(bank.requests) == 3
