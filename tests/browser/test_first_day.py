"""A new user's first hour, from the printed link to a schedule that fires."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.browser.acts import choose, press
from tests.support.clients import PASSWORD
from tests.support.installation import LiveApi, eventually, migrated

SAMPLE = "Daily new suppliers to file"


@pytest.fixture
def installation(tmp_path, either_database):
    """`serve` itself, as a new user starts it."""
    with migrated(tmp_path / "home") as installation:
        installation.serve()
        yield installation


def submit_now(page, outcome, last_run_time=None):
    """Returns the run's number, and leaves the browser on its page."""
    page.goto("/integrations/")
    choose(page, SAMPLE, "Submit Now")
    expect(page.get_by_label("As part of schedule")).to_be_checked()
    if last_run_time:
        page.get_by_label("New value of lastRunTime").fill(last_run_time)
        expect(page.get_by_text("Records will be sent again.")).to_be_visible()
    press(page, "Submit Now")
    expect(page.get_by_role("heading", name=outcome)).to_be_visible(timeout=30_000)
    return int(re.search(r"/runs/(\d+)/", page.url)[1])


def add_supplier(page, name):
    page.goto("/integrations/NEW_SUPPLIERS/")
    page.get_by_role("link", name="Sample data").click()
    page.get_by_label("Supplier's name").fill(name)
    page.get_by_role("button", name="Add supplier").click()
    expect(page.get_by_role("cell", name=name)).to_be_visible()


def names_in_file(page, run):
    page.goto("/integrations/-/sample/")
    page.get_by_role("button", name=f"suppliers-{run}.csv").click()
    return [line.partition(",")[2] for line in page.get_by_role("dialog").locator("pre").inner_text().splitlines()[1:]]


def test_the_sample_from_the_first_link_to_a_schedule(page, installation):
    page.context.new_cdp_session(page).send("Emulation.setTimezoneOverride", {"timezoneId": "Asia/Calcutta"})
    page.goto(eventually(lambda: re.search(r"http://\S+/setup/\S+", installation.log.read_text()))[0])
    page.get_by_label("User name").fill("ada")
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_label("Password again").fill(PASSWORD)
    expect(page.get_by_label("Time zone")).to_have_value("Asia/Kolkata")
    page.get_by_label("Time zone").select_option("UTC")
    page.get_by_role("button", name="Create administrator").click()
    page.get_by_role("button", name="Add the sample").click()
    expect(page.get_by_text("Added the sample.")).to_be_visible()
    api = LiveApi(installation.url, installation.run("token", "ada").stdout.strip())

    everyone = names_in_file(page, submit_now(page, "Wrote 6 records"))
    assert (len(everyone), everyone[0]) == (6, "ALDER TIMBER")

    add_supplier(page, "Gorse Hill Dairy")
    assert names_in_file(page, submit_now(page, "Wrote 1 record")) == ["GORSE HILL DAIRY"]

    again = submit_now(page, "Wrote 7 records", last_run_time="2020-01-01T00:00")
    assert names_in_file(page, again) == [*everyone, "GORSE HILL DAIRY"]

    add_supplier(page, "Harbour Glass")
    before = api.get("/integrations/NEW_SUPPLIERS/parameters")
    outbox = installation.home / "sample" / "outbox"
    away = outbox.rename(outbox.with_name("away"))
    submit_now(page, re.compile("Step “Write the file” failed.*folder"))
    expect(page.get_by_role("link", name="Check the connection “Sample output folder”")).to_be_visible()
    expect(page.get_by_role("row", name="lastRunTime")).to_contain_text("Unchanged")
    assert api.get("/integrations/NEW_SUPPLIERS/parameters") == before
    away.rename(outbox)

    page.goto("/integrations/")
    choose(page, SAMPLE, "Add Schedule")
    page.get_by_text("iCal", exact=True).click()
    second = (datetime.now(UTC) + timedelta(seconds=12)).second
    page.get_by_label("iCal expression").fill(f"FREQ=MINUTELY;BYSECOND={second};")
    page.get_by_role("button", name="Validate Expression").click()
    expect(page.get_by_text("iCal expression is valid.")).to_be_visible()
    page.get_by_role("button", name="Save", exact=True).click()
    press(page, "Update & Save")
    expect(page.get_by_text(re.compile("Schedule .* saved successfully"))).to_be_visible()
    expect(page.get_by_text("Runs are listed here once the schedule is started.")).to_be_visible()
    page.get_by_role("button", name="Start Schedule").click()
    expect(page.get_by_role("dialog")).to_contain_text("1 Jan 1970")
    press(page, "Start")
    expect(page.get_by_role("button", name="Skip", exact=True)).to_have_count(20)

    page.get_by_role("link", name="Track Instances").click()
    [run] = eventually(lambda: api.get("/runs?trigger=schedule&status=succeeded")["items"], 90)
    due_at, started_at = (datetime.fromisoformat(run[name]) for name in ("due_at", "started_at"))
    assert due_at.second == second
    assert timedelta() <= started_at - due_at < timedelta(seconds=10)
    assert names_in_file(page, run["id"]) == ["HARBOUR GLASS"]
