"""From the designer's switch to the last record settled."""

from playwright.sync_api import expect

from tests.browser.acts import press, sign_in
from tests.failed_records.conftest import Bank, Payroll
from tests.support.servers import eventually
from tests.support.web import Answer


def test_a_clerk_corrects_one_record_and_answers_for_another(installation, page, tmp_path):
    api, dialog = installation.administrator(), page.get_by_role("dialog")
    with Bank() as bank:
        bank.answers[3] = Answer(status=500)
        payroll = Payroll(api, None, tmp_path, bank).build(on_error="fail")
        sign_in(page)
        page.goto("/integrations/FEED/design/")
        page.get_by_label("Set bad records aside, and go on").check()
        eventually(lambda: api.get("/integrations/FEED").get("on_error") == "set_aside")
        payroll.feed.post("activate")
        run = payroll.feed.submit()
        eventually(lambda: payroll.feed.run(run)["status"] == "succeeded")

        page.get_by_role("link", name="Failed records").first.click()
        page.get_by_role("row").filter(has_text="name: Cy").get_by_role("checkbox").check()
        page.get_by_role("button", name="It arrived").click()
        dialog.get_by_label("Reason").fill("It is on the statement")
        press(page, "It arrived")
        expect(page.get_by_role("heading", name="1 record", exact=True)).to_be_visible()

        page.get_by_role("row").filter(has_text="name: Ben").get_by_role("link").click()
        page.get_by_role("button", name="Correct").click()
        dialog.get_by_label("pay").fill("20")
        press(page, "Save")
        expect(page.get_by_text("Corrected from")).to_be_visible()
        page.get_by_role("button", name="Retry").click()
        press(page, "Retry")
        expect(page.get_by_text("Where its records went")).to_be_visible()
        assert (bank.paid, payroll.states()) == ([(1, 10), (2, 20)], ["delivered", "delivered"])
