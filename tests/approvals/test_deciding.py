import pytest

from console.accounts import links, users
from console.audit import trail
from console.integrations.models import Deployment
from runs.alerts.models import Alert
from runs.approvals import track_records
from runs.approvals.models import Change
from tests.approvals.conftest import HOURLY, STEPS
from tests.support.clients import HTMX, PASSWORD, Api, add_user, signed_in
from tests.support.engine import Engine
from tests.support.feeds import Feed, ical

FEED = "/integrations/FEED"
OTHER_STEPS = [{"id": "say", "type": "message", "text": "Other"}]


def value(company, name="p"):
    return Deployment.objects.get(integration__code="FEED", runtime__code="default").parameters.get(name)


def test_nothing_changes_until_it_is_approved(company):
    change = company.propose("PATCH", f"{FEED}/parameters?reason=Year+end&ticket=CHG-7", {"p": "new"})
    assert value(company) is None
    [listed] = company.eve.get("/changes?state=pending")["items"]
    assert [listed[name] for name in ["title", "reason", "ticket", "proposed_by"]] == [
        *("Set parameters: Feed", "Year end", "CHG-7", "dev")
    ]

    assert company.approve(change)["decided_by"] == "eve"

    assert value(company) == "new"
    assert "no longer waits" in company.approve(change, status=409)["detail"]
    assert company.admin.get("/audit/verify")["intact"]


@pytest.mark.parametrize(("action", "who", "state"), [("reject", "eve", "rejected"), ("withdraw", "dev", "withdrawn")])
def test_one_that_is_turned_down_can_never_be_applied(company, action, who, state):
    change = company.set_parameter()
    company.admin.post(f"{change}/withdraw", status=403)
    assert getattr(company, who).post(f"{change}/{action}", {"comment": "No"})["state"] == state
    company.approve(change, status=409)
    assert value(company) is None


def test_what_would_be_refused_is_not_proposed(company):
    company.dev.patch(f"{FEED}/parameters", {"nope": 1}, status=422)
    company.dev.patch(f"{FEED}/parameters", {}, status=200)  # as it is already
    assert not Change.objects.exists()


def test_it_lapses_when_its_base_changes(company):
    first, second = company.set_parameter("one"), company.set_parameter("two")
    company.approve(first)
    assert "A parameter of FEED has changed" in company.approve(second, status=409)["detail"]
    assert (company.eve.get(second)["state"], value(company)) == ("lapsed", "one")


def test_what_runs_assign_is_neither_in_the_base_nor_undone(company, engine):
    steps = [{"id": "set", "type": "assign", "parameter": "q", "value": "moved on"}]
    company.dev.put(
        FEED, {"name": "Feed", "parameters": [{"name": "p"}, {"name": "q", "default": "a"}], "steps": steps}
    )
    company.approved("POST", f"{FEED}/activate")
    change = company.propose("PATCH", f"{FEED}/parameters", {"p": "new", "q": "a"})
    company.feed.submit()
    engine.work()
    company.approve(change)
    assert (value(company), value(company, "q")) == ("new", "moved on")


def test_an_activation_lapses_when_the_draft_is_edited(company):
    company.dev.put(FEED, {"name": "Feed", "steps": OTHER_STEPS})
    change = company.propose("POST", f"{FEED}/activate")
    company.dev.put(FEED, {"name": "Feed", "steps": [*OTHER_STEPS, STEPS[0] | {"id": "sly"}]})
    [listed] = company.eve.get("/changes")["items"]
    assert (listed["state"], listed["comment"]) == ("lapsed", "The draft of FEED has changed since this was proposed.")
    company.approve(change, status=409)


def test_it_lapses_when_its_proposer_loses_access(company):
    change = company.set_parameter()
    company.admin.patch("/users/dev", {"roles": ["ServiceViewer"]})
    assert "no longer has the role" in company.approve(change, status=409)["detail"]


def test_what_is_shown_can_not_be_swapped_for_other_content(company):
    harmless, _ = company.set_parameter("harmless"), company.set_parameter("harmful")
    Change.objects.filter(pk=Change.objects.first().pk).update(content=Change.objects.last().content)
    assert "not what was proposed" in company.approve(harmless, status=409)["detail"]


def test_a_busy_runtime_gives_the_latest_runs_of_the_version_however_long_ago(company, engine, monkeypatch):
    def run_on_test(steps, times):
        company.dev.put(FEED, {"name": "Feed", "steps": steps})
        company.dev.post(f"{FEED}/activate?runtime=test")
        for _ in range(times):
            company.dev.post(f"{FEED}/runs?runtime=test")
            Engine(runtime="test").work()

    def counted():
        [effect] = company.eve.get(change)["effects"]
        return [(each["succeeded"], bool(each["since"])) for each in effect["ran_elsewhere"]]

    company.admin.put("/runtimes/test", {"name": "Test"})
    run_on_test(OTHER_STEPS, 3)
    change = company.propose("POST", f"{FEED}/activate")
    run_on_test(STEPS, 3)
    monkeypatch.setattr(track_records, "MAX_SUCCESSES", 4)
    assert counted() == [(3, False)]
    monkeypatch.setattr(track_records, "MAX_SUCCESSES", 2)
    assert counted() == [(2, True)]
    page = signed_in(company.approver).get(change.replace("changes", "approvals") + "/")
    assert "Earlier runs are not counted" in page.text


def test_an_approver_sees_steps_runs_and_how_it_went_elsewhere(company, engine):
    company.admin.put("/runtimes/test", {"name": "Test"})
    company.dev.put(FEED, {"name": "Feed", "steps": OTHER_STEPS})
    company.dev.post(f"{FEED}/activate?runtime=test")
    company.dev.post(f"{FEED}/runs?runtime=test")
    Engine(runtime="test").work()
    [version] = company.eve.get(activating := company.propose("POST", f"{FEED}/activate"))["effects"]
    assert version["details"][-1]["values"][0]["after"] == "Other"
    assert [(each["runtime"], each["succeeded"]) for each in version["ran_elsewhere"]] == [("test", 1)]

    editing = company.propose("PUT", f"{FEED}/schedule", ical("FREQ=HOURLY;BYMINUTE=45"))
    [runs] = company.eve.get(editing)["effects"][0]["runs"]
    assert (runs["added"][0][14:16], runs["dropped"][0][14:16]) == ("45", "30")
    for change, words in [(activating, "1 succeeded and 0 failed"), (editing, "Dropped")]:
        assert words in signed_in(company.approver).get(change.replace("changes", "approvals") + "/").text
    assert Api(add_user("vic", "ServiceViewer")).get(editing)["effects"] == []


def test_a_button_asks_for_the_reason_and_then_proposes(company):
    browser = signed_in(users.named("dev"))
    asked = browser.post(f"{FEED}/parameters/", {"parameters.p": "new"}, headers=HTMX)
    assert asked["HX-Retarget"] == "#dialog"
    assert company.eve.get("/changes")["items"] == []
    address = f"/approvals/{Change.objects.get().pk}/propose/"
    assert address in asked.text
    assert "required" in browser.post(address, {}, headers=HTMX).text
    browser.post(address, {"reason": "Year end"}, headers=HTMX)
    assert browser.post(address, {"reason": "Twice"}, headers=HTMX).status_code == 404

    signed_in(company.approver).post(address.replace("propose", "approve"), headers=HTMX)
    assert value(company) == "new"


def test_many_schedules_are_one_change_applied_all_or_none(company):
    Feed(company.dev, code="TWO", activate=False)
    company.approved("POST", "/integrations/TWO/activate")
    company.approved("PUT", "/integrations/TWO/schedule", HOURLY)
    company.feed.post("schedule/stop")
    reply = company.dev.post("/schedules/start", {"integrations": ["FEED", "TWO", "NONE"]}, status=202)
    assert reply["notes"][0].startswith("NONE was left out")
    company.approve(f"/changes/{reply['change']['id']}")
    assert set(Deployment.objects.values_list("schedule__state", flat=True)) == {"started"}


def test_an_emergency_alerts_and_stays_until_someone_else_reviews_it(company):
    company.admin.put("/connections/chat", {"type": "slack", "webhook_url": "https://example.invalid/hook"})
    company.admin.post("/alert-rules", {"name": "Approvers", "connection": "chat"})
    change = company.set_parameter()
    company.dev.post(f"{change}/emergency", {"comment": "Now"}, status=403)
    company.admin.post(f"{change}/emergency", {"comment": " "}, status=422)
    company.admin.post(f"{change}/emergency", {"comment": "The bank closes at noon"})

    assert value(company) == "new"
    assert list(Alert.objects.order_by("id").values_list("condition", flat=True)) == ["approval", "emergency"]
    [group] = company.dev.get("/dashboard")["attention"]
    company.admin.post("/dashboard/acknowledge", {"id": group["id"], "note": "Fine"}, status=409)
    company.admin.post(f"{change}/review", status=403)
    assert company.eve.post(f"{change}/review")["reviewed_by"] == "eve"
    assert company.dev.get("/dashboard")["attention"] == []


def test_an_emergency_alerts_even_where_no_rule_asks_for_it(company):
    company.admin.put("/connections/chat", {"type": "slack", "webhook_url": "https://example.invalid/hook"})
    company.admin.post("/alert-rules", {"name": "Failures", "connection": "chat", "conditions": ["failed"]})
    company.admin.post(f"{company.set_parameter()}/emergency", {"comment": "The bank closes at noon"})
    assert [alert.condition for alert in Alert.objects.all()] == ["emergency"]


def refusal(api, change):
    return api.post(f"{change}/approve", status=403)["detail"]


def test_neither_proposer_nor_editor_nor_service_account_approves(company):
    both = Api(add_user("bo", "ServiceDeveloper", "Approver"))
    robot = Api(users.add(users.NewUser(username="robot", roles=["Approver"], service=True), by=None))
    both.put(FEED, {"name": "Feed", "steps": OTHER_STEPS})
    change = company.propose("POST", f"{FEED}/activate", by=company.admin)
    assert "You proposed" in refusal(company.admin, change)
    assert "You edited" in refusal(both, change)
    assert "service account" in refusal(robot, change)
    assert "roles" in refusal(company.dev, change)


@pytest.mark.parametrize(
    ("deed", "words"),
    [
        (lambda admin: admin.patch("/users/eve", {"password": "another long one"}), "set the password of eve"),
        (lambda admin: admin.post("/users/eve/link"), "reset the password of eve"),
        (lambda admin: [admin.patch("/users/eve", {"roles": r}) for r in ([], ["Approver"])], "gave eve a role"),
    ],
)
def test_nor_does_someone_whose_account_the_proposer_just_had_a_hand_in(company, deed, words):
    deed(company.admin)
    assert words in refusal(company.eve, company.set_parameter(by=company.admin))
    company.approve(company.set_parameter())  # another's change is not affected


def test_nor_an_approver_whom_the_proposer_made_even_through_another_account(company, engine):
    company.admin.post("/users", {"username": "mid", "roles": ["ServiceAdministrator"], "password": PASSWORD})
    Api(users.named("mid")).post("/users", {"username": "new", "roles": ["Approver"], "password": PASSWORD})
    assert "ada added mid" in refusal(Api(users.named("new")), company.set_parameter(by=company.admin))


def test_whoever_gave_the_proposer_a_role_may_approve(company):
    company.admin.patch("/users/dev", {"roles": ["ServiceAdministrator"]})
    assert company.admin.post(f"{company.set_parameter()}/approve")["state"] == "approved"


@pytest.mark.parametrize(
    ("before", "after", "status"),
    [
        ({"name": "Okta", "required": False}, {"name": "Acme", "required": True, "client_secret": "(changed)"}, 200),
        ({"role_map": {"Approver": ["a", "b"]}}, {"role_map": {"Approver": ["a"], "Auditor": ["b"]}}, 200),
        ({"role_map": {"Approver": ["a"]}}, {"role_map": {"Approver": ["a", "b"]}}, 403),
        ({"roles_claim": "groups"}, {"roles_claim": "nickname"}, 403),
        ({"issuer": "https://one.invalid"}, {"issuer": "https://two.invalid"}, 403),
    ],
)
def test_a_change_to_single_sign_on_counts_only_if_it_could_make_an_approver(company, admin, before, after, status):
    trail.record(None, "identity.link", company.approver)
    trail.record(admin, "sso.change", "single sign-on", before=before, after=after)
    company.approve(company.set_parameter(by=company.admin), status=status)


def test_an_approver_who_was_invited_long_ago_may_approve(company, engine):
    company.admin.post("/users", {"username": "new", "roles": ["Approver"]})
    links.use(company.admin.post("/users/new/link")["url"], PASSWORD)
    engine.move_to("09:00", days=8)
    Api(users.named("new")).post(f"{company.set_parameter(by=company.admin)}/approve", status=200)


def test_whoever_set_up_both_sides_is_named_in_the_report(company):
    for name, role in [("one", "ServiceDeveloper"), ("two", "Approver")]:
        company.admin.post("/users", {"username": name, "roles": [role], "password": PASSWORD})
    Api(users.named("two")).post(f"{company.set_parameter(by=Api(users.named('one')))}/approve")
    company.approve(company.set_parameter("honest"))
    assert [line["both_set_up_by"] for line in company.admin.get("/reports/changes")["items"][-2:]] == ["ada", ""]
    assert "ada set up both accounts" in signed_in(users.named("ada")).get("/reports/changes/").text


def test_nor_whoever_issued_the_token_that_proposed(company):
    users.add(users.NewUser(username="robot", roles=["ServiceDeveloper"], service=True), by=None)
    company.admin.post("/users/robot/tokens", {"name": "CI"})
    assert "issued a token" in refusal(company.admin, company.set_parameter(by=Api(users.named("robot"))))


def test_waiting_does_not_clear_a_token_that_the_proposer_could_have_made(company, engine):
    company.admin.post("/users/eve/link")
    made_then = Api(company.approver)
    engine.move_to("09:00", days=8)
    change = company.set_parameter(by=company.admin)
    assert "This token" in refusal(made_then, change)
    Api(company.approver).post(f"{change}/approve")
