"""What the pages tell a person before and after a run, so that they know what to do next."""

from console.accounts.roles import Role
from console.integrations.models import Version
from runs.runtimes import health
from tests.support.clients import HTMX, add_user, signed_in
from tests.support.engine import Engine
from tests.support.feeds import HELLO, Feed, ical

STOP = {"id": "halt", "type": "stop", "outcome": "failed", "text": "No"}
NESTED = {"id": "check", "type": "if", "condition": "{{ true }}", "then": [STOP]}


def test_a_failed_run_leads_to_its_step_wherever_the_draft_now_has_it(engine, api, pages):
    address = f"/runs/{Feed(api, [NESTED]).submit()}/"
    engine.work()
    Feed(api, [*HELLO, NESTED], activate=False)
    assert 'href="/integrations/FEED/design/?at=steps.1.then.0">Open “halt”' in pages.get(address).text
    Feed(api, activate=False)
    assert 'href="/integrations/FEED/design/">Open the designer' in pages.get(address).text
    assert "ask a developer" in signed_in(add_user("ben", Role.USER)).get(address).text


def test_submitting_and_resubmitting_say_when_a_mend_is_only_in_the_draft(engine, api, pages):
    feed = Feed(api, [STOP])
    dialogs = [f"{feed.path}/submit/", f"/runs/resubmit/?run={feed.submit()}"]
    engine.work()

    def warned():
        return ["Activate the draft first" in pages.get(dialog, headers=HTMX).text for dialog in dialogs]

    Feed(api, [STOP], description="Only words", activate=False)
    assert warned() == [False, False]
    Feed(api, activate=False)
    assert warned() == [True, True]


def test_starting_says_when_the_first_run_is(engine, api, pages):
    feed = Feed(api)
    feed.schedule(ical("FREQ=DAILY"))
    assert "The first run starts at once." in pages.get(f"{feed.path}/schedule/start/").text
    feed.schedule(ical("FREQ=DAILY;BYHOUR=9"))
    assert "4 Jan 2027, 09:00" in pages.get(f"{feed.path}/schedule/start/").text.partition("The first run is on")[2]


def test_a_schedule_that_has_ended_can_be_stopped_while_a_retry_is_to_come(engine, api, pages):
    feed = Feed(api, [STOP])
    feed.start(ical("FREQ=DAILY;BYHOUR=9;COUNT=1", retries=1))
    engine.run_until("09:00")
    page, stop = f"{feed.path}/schedule/", f"{feed.path}/schedule/stop/"
    assert (feed.get("schedule")["state"], feed.history()) == ("ended", ["09:00 failed", "retry waiting"])
    assert stop in pages.get(page).text
    pages.post(stop, headers=HTMX)
    assert feed.history() == ["09:00 failed", "retry aborted"]
    assert stop not in pages.get(page).text


def test_the_designer_can_be_switched_to_another_runtime(api, pages):
    api.put("/runtimes/test", {"name": "Test"})
    assert 'href="/integrations/FEED/design/?runtime=test"' in pages.get(f"{Feed(api).path}/design/").text


def test_a_downloaded_report_opens_in_excel(pages):
    for address in ("/audit/export/", "/runs/export/", "/reports/due-times/export/", "/reports/roles/export/"):
        assert pages.get(address).getvalue().decode().startswith("\N{BYTE ORDER MARK}"), address
        assert pages.get(address, {"format": "json"}).getvalue().startswith(b"{"), address


def test_deploying_elsewhere_leads_there_and_a_schedule_says_when_no_worker_serves_it(engine, api, pages):
    api.put("/runtimes/test", {"name": "Test"})
    feed = Feed(api, activate=False)
    reply = pages.post(f"{feed.path}/deploy/", {"runtimes": "test"}, headers=HTMX)
    assert reply["HX-Redirect"] == f"{feed.path}/?runtime=test"
    api.put(f"{feed.path}/schedule?runtime=test", ical("FREQ=DAILY"))
    feed.post("schedule/start?runtime=test")
    health.forget()
    assert "Test has no worker" in pages.get(f"{feed.path}/schedule/?runtime=test").text
    Engine(runtime="test").claim()
    health.forget()
    assert "has no worker" not in pages.get(f"{feed.path}/schedule/?runtime=test").text


def test_someone_who_cannot_open_the_designer_can_read_what_a_version_does(api):
    feed, ben = Feed(api, [NESTED]), signed_in(add_user("ben", Role.USER))
    address = f"/versions/{Version.objects.get().pk}/"
    assert f'href="{address}"' in ben.get(f"{feed.path}/").text
    page = ben.get(address).text
    assert "Ends the run as failed: No" in page.partition('<li class="depth-1">')[2]
    assert 'href="/integrations/" aria-current' in page


def test_a_box_for_a_time_names_its_zone(api):
    ben = add_user("ben", Role.USER)
    api.patch("/users/ben", {"time_zone": "Asia/Tokyo"})
    assert '<span class="zone">Asia/Tokyo</span>' in signed_in(ben).get(f"{Feed(api).path}/schedule/pause/").text


def test_a_chart_with_nothing_in_it_says_so(engine, api, pages):
    feed = Feed(api)
    assert "No run has finished in this period." in pages.get("/").text
    feed.submit()
    engine.work()
    assert "These runs have none to show." in pages.get(f"{feed.path}/").text.partition("<h2>Records")[2]
