import csv
import re

from playwright.sync_api import expect

from tests.browser.acts import go_to, press, sign_in
from tests.support.clients import PASSWORD
from tests.support.feeds import Feed, ical
from tests.support.installation import eventually


def exported(page):
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click(delay=150)  # long enough for new results to arrive
    return list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))


def test_an_auditor_reviews_the_month_and_finds_a_run_that_was_edited_in_the_database(installation, page):
    api = installation.administrator()
    api.post("/users", {"username": "ida", "password": PASSWORD, "roles": ["Auditor"]})
    payroll = Feed(
        api,
        [{"id": "no", "type": "stop", "outcome": "failed", "text": "The bank is closed."}],
        code="PAYROLL",
        name="Monthly wages",
    )
    payroll.start(ical("FREQ=YEARLY", run_on_start=True))
    failed = eventually(lambda: [run for run in payroll.runs() if run["status"] == "failed"])[0]["id"]

    Feed(api, code="OTHER").submit()

    sign_in(page, "ida")
    page.get_by_role("link", name="Track Instances").first.click()
    page.get_by_label("Integration", exact=True).press_sequentially("monthly WAGES")
    assert [line["integration"] for line in exported(page)] == ["PAYROLL"]
    page.get_by_label("Integration", exact=True).fill("wages")
    page.get_by_role("link", name="Failures by cause").click(delay=150)
    expect(page.get_by_role("alert")).to_contain_text("Did you mean “Monthly wages”?")
    expect(page).to_have_url(re.compile(r"/causes/\?integration=wages$"))
    page.get_by_label("Integration", exact=True).fill("payroll")
    page.get_by_label("Until", exact=True).fill("2020-01-01")
    expect(page.get_by_text("No run has failed that matches")).to_be_visible()

    page.get_by_role("link", name="Future Runs").first.click()
    page.get_by_label("Search integrations").fill("wages")
    page.get_by_role("link", name="Calendar", exact=True).click()
    expect(page).to_have_url(re.compile("/calendar/"))
    expect(page.get_by_label("Search integrations")).to_have_value("wages")

    go_to(page, "Reports")
    page.get_by_label("From", exact=True).fill("2020-01-01")
    expect(page.get_by_text("from 1 Jan 2020")).to_be_visible()
    expect(page.get_by_text("not every one ran successfully")).to_be_visible()
    expect(page.get_by_role("row").filter(has_text="The bank is closed.")).to_contain_text("Failed")
    assert [(line["integration"], line["outcome"]) for line in exported(page)] == [("PAYROLL", "failed")]
    page.emulate_media(media="print")
    expect(page.get_by_role("navigation", name="Main")).to_be_hidden()
    page.emulate_media(media="screen")

    page.get_by_role("link", name="Who had which role").click()
    expect(page.get_by_role("row").filter(has_text="Auditor")).to_contain_text("by ada")

    eventually(lambda: api.get("/audit?action=history.seal&target=runs")["items"], 60)
    go_to(page, "Audit trail")
    head = page.locator("#head").inner_text()
    page.get_by_label("Action").select_option(label="Started a schedule")
    expect(page.get_by_role("row")).to_have_count(2)
    expect(page.get_by_role("row").last).to_contain_text("stopped → started")
    page.get_by_label("About").press_sequentially("monthly")
    assert [line["target_name"] for line in exported(page)] == ["Monthly wages"]

    def verify():
        page.get_by_role("button", name="Verify").click()
        page.get_by_label("An earlier check code").fill(head)
        press(page, "Verify")

    verify()
    expect(page.get_by_text("The trail is intact")).to_contain_text(re.compile("Finished runs checked: [12]."))
    press(page, "Close")

    installation.database(f"update runs_run set status = 'succeeded', reason = '' where id = {failed}")
    installation.database("update schedules_schedule set state = 'stopped', next_due_at = null")
    verify()
    expect(page.get_by_text(f"Run {failed} was edited")).to_contain_text("“Monthly wages”")
    expect(page.get_by_text("The schedule of “Monthly wages” was changed")).to_contain_text("stopped now, but started")
    page.get_by_role("link", name=f"Open run {failed}").click()
    expect(page.get_by_role("button", name="Resubmit")).to_have_count(0)
    checked = installation.run("verify_audit", check=False)
    assert (checked.returncode, checked.stdout.startswith(f"Run {failed} was edited")) == (1, True)
