"""Who someone is, and which roles they have."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.db import connections

from console.accounts.models import User
from console.common.errors import Forbidden
from console.runtimes import DEFAULT_RUNTIME, Runtime
from console.sso.claims import Claims
from console.sso.models import Applicant, Identity, Provider
from runs.alerts.models import Condition
from runs.alerts.watching import ConditionMonitor
from runs.operations.users.single_sign_on import admit
from runs.processes import retention
from tests.audit.conftest import faults
from tests.single_sign_on.conftest import GRACE, ROLE_MAP, is_signed_in
from tests.support.clients import HTMX, PASSWORD, Api, add_user, signed_in
from tests.support.feeds import Feed, ical
from tests.support.openid import CLIENT, StandInProvider

OVERAGE = {"groups": None, "_claim_names": {"groups": "src1"}, "_claim_sources": {"src1": {"endpoint": "unused"}}}


@pytest.mark.parametrize(
    ("claim", "values", "roles"),
    [
        ("groups", {"groups": ["b", "a", "c"]}, ["ServiceUser", "Auditor"]),
        ("groups", {"groups": "a"}, ["ServiceUser"]),
        ("groups", {"groups": ["A", "a b"]}, []),
        ("groups", {}, []),
        ("realm_access.roles", {"realm_access": {"roles": ["b"]}}, ["Auditor"]),
        ("https://example.com/roles", {"https://example.com/roles": ["b"]}, ["Auditor"]),
        ("roles", OVERAGE | {"roles": ["a"]}, ["ServiceUser"]),
        ("", OVERAGE, None),
    ],
)
def test_the_map(claim, values, roles):
    assert Claims(values).roles(Provider(roles_claim=claim, role_map={"Auditor": ["b"], "ServiceUser": ["a"]})) == roles


def test_a_claim_of_another_shape_is_not_taken_for_no_groups():
    with pytest.raises(Forbidden, match="not a list of names"):
        Claims({"realm_access": {"roles": ["a"]}}).groups("realm_access")


def test_roles_follow_the_groups_at_each_sign_in(company):
    browser = company.sign_in().client
    grace = User.objects.get(username="grace")
    assert (grace.name, grace.roles, grace.has_usable_password()) == ("Grace Lee", ["ServiceUser"], False)
    assert "Change password" not in browser.get("/preferences/").text

    company.sign_in(preferred_username="grace.married", groups=["staff", "admins"])
    assert company.roles() == ["ServiceAdministrator", "ServiceViewer"]
    assert company.trail("user.change")[0]["actor"] == "(single sign-on)"

    company.provider.userinfo = {"groups": ["payroll"]}
    company.sign_in(groups=None)
    for overage in (OVERAGE, {"groups": None, "hasgroups": True}):
        assert "more than 200" in company.refusal(**overage)
    assert company.roles() == ["ServiceUser"]

    assert "no role" in company.refusal(groups=["other"])
    assert company.roles() == []
    Api(grace).get("/runs", status=403)
    assert company.trail("access.failed")[0]["target"] == "grace"

    company.api.patch("/users/grace", {"locked": True})
    assert "locked" in company.refusal()
    assert faults() == []


def test_whoever_loses_every_role_keeps_no_sign_in_token_or_link(company):
    browser = company.sign_in().client
    program = Api(User.objects.get(username="grace"))
    link = company.api.post("/users/grace/link")["url"]
    company.refusal(**OVERAGE)
    company.sign_in(groups=["staff"])
    assert is_signed_in(browser)
    program.get("/runs")

    company.refusal(groups=[])
    company.sign_in()
    assert not is_signed_in(browser)
    program.get("/preferences", status=401)
    assert "This link has expired" in browser.post("/welcome/", {"link": link}).text
    assert company.trail("token.revoke")[0]["actor"] == "(single sign-on)"
    assert faults() == []


def test_a_sign_in_cannot_be_prolonged_without_the_provider(company, engine):
    browser = company.sign_in().client
    engine.move_to("19:59")
    browser.get("/sign-in/sso/")  # which stores an attempt in the session
    assert is_signed_in(browser)
    engine.move_to("20:01")
    assert not is_signed_in(browser)


def test_an_old_password_does_not_make_someone_owe_a_second_factor(company):
    add_user("ben", "ServiceUser")
    company.api.post("/users/ben/identity", {"subject": "1001"})
    company.api.put("/settings/second-factor", {"roles": ["ServiceUser"]})
    made = company.sign_in().client.post("/preferences/tokens/new/", {"name": "Mine", "scope": "full"}, headers=HTMX)
    assert "tw_" in made.text


def test_a_name_or_address_never_leads_to_a_user(company, pages):
    company.sign_in()
    for subject, name in enumerate(["ADA", "grace", "two words", None]):
        assert "not linked" in company.refusal(sub=str(subject), preferred_username=name)
    assert User.objects.count() == 2

    last = company.applicants()[-1]
    assert (last["subject"], last["username"]) == ("0", "ADA")
    assert "ADA" in pages.get("/single-sign-on/").text
    pages.post(f"/single-sign-on/applicants/{last['id']}/link/", {"username": "ada"})
    assert "Signed in as ada" in company.sign_in(sub="0", groups=["admins"]).client.get("/roles/").text
    entry = company.trail("identity.link")[0]
    assert (entry["actor"], entry["target"], entry["changes"]["subject"]["after"]) == ("ada", "ada", "0")

    with StandInProvider() as company.provider:
        company.change(issuer=company.provider.url, **CLIENT)
        assert "not linked" in company.refusal()  # the same subject, at another issuer
        company.api.post("/users/grace/identity", {"subject": "1001"})
        assert is_signed_in(company.sign_in().client)
    assert User.objects.get(username="grace").password_reset_by == "ada"
    assert faults() == []


def test_where_the_provider_sends_no_groups_roles_are_given_in_tickwell(company, pages, engine):
    company.change(roles_claim="", role_map={})
    google = {"preferred_username": None, "email": "grace@example.com", "groups": None}
    assert "no role" in company.refusal(**google)
    add = f"/single-sign-on/applicants/{company.applicants()[0]['id']}/add/"
    person = {"username": "grace", "time_zone": "UTC"}
    assert "Nobody gets in without a role" in pages.post(add, person, headers=HTMX).text
    pages.post(add, person | {"roles": ["Auditor"]})
    assert is_signed_in(company.sign_in(**google).client)
    assert (company.roles(), company.applicants()) == (["Auditor"], [])

    company.refusal(sub="stranger")
    engine.move_to("09:00", 31)
    for _ in retention.prune():
        pass
    assert not Applicant.objects.exists()


def test_linking_and_unlinking(company):
    browser = signed_in(add_user("ben", "ServiceUser"))
    own = "/preferences/single-sign-on/"
    assert "not your current password" in browser.post(own, {"password": "a guess"}, headers=HTMX).text
    assert "Nothing was linked" in company.trip(browser, own, {"password": PASSWORD}, groups=[])
    assert "Linked your user to grace" in company.trip(browser, own, {"password": PASSWORD})
    by_provider = company.sign_in().client
    assert "Signed in as ben" in by_provider.get("/roles/").text

    company.api.post("/users", {"username": "robot", "service": True})
    for name, subject in [("ada", "1001"), ("ben", "2"), ("robot", "3")]:
        company.api.post(f"/users/{name}/identity", {"subject": subject}, status=409)
    assert company.api.get("/single-sign-on/identities")["items"] == [
        {"username": "ben", "issuer": company.provider.url, "subject": "1001"}
    ]
    company.api.delete("/users/ben/identity")
    assert (is_signed_in(by_provider), is_signed_in(browser)) == (False, True)
    assert faults() == []


def test_verify_finds_a_link_or_a_map_that_was_changed_outside(company):
    company.sign_in()
    Identity.objects.update(subject="someone else")
    Provider.objects.update(role_map={"ServiceAdministrator": ["everyone"]})
    settings, link = map(str, faults())
    assert "Single sign-on was changed outside Tickwell" in settings
    assert "The link of “grace” to single sign-on was changed outside Tickwell" in link


def test_the_dashboard_and_alerts_say_when_a_sign_in_stops_a_schedule(company, api):
    company.sign_in()
    api.put("/connections/chat", {"type": "slack", "webhook_url": company.provider.url})
    api.post("/alert-rules", {"name": "Ops", "connection": "chat"})
    Feed(api).start(ical("FREQ=DAILY;BYHOUR=9"), run_as="grace")
    cause = "Single sign-on took away ServiceUser when they signed in."

    company.sign_in(groups=["staff"])
    company.refusal(groups=[])
    ConditionMonitor().look([Condition.USER_LOCKED])
    assert cause in str(api.get("/dashboard")["attention"])
    assert cause in api.get("/alerts")["items"][0]["text"]

    company.sign_in()
    assert api.get("/dashboard")["attention"] == []
    api.patch("/users/grace", {"roles": []})
    assert "Single sign-on" not in str(api.get("/dashboard")["attention"])


def test_two_first_sign_ins_at_once_make_one_user(transactional_db):
    add_user("ada", "ServiceAdministrator")
    Runtime.objects.get_or_create(code=DEFAULT_RUNTIME)
    provider = Provider.objects.create(
        issuer="https://a.example", enabled=True, roles_claim="groups", role_map=ROLE_MAP
    )
    together = Barrier(2)

    def sign_in(_):
        together.wait()
        try:
            return admit(provider, Claims(GRACE)).username
        finally:
            connections.close_all()

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(sign_in, range(2))) == ["grace", "grace"]
