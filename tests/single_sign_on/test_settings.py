"""Setting it up, requiring it, and never shutting every administrator out."""

from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.test import Client

from console.installation import rotation
from console.sso.models import Provider
from runs.alerts import messages
from runs.alerts.models import Alert
from tests.audit.conftest import faults
from tests.single_sign_on.conftest import is_signed_in
from tests.support.clients import HTMX, PASSWORD, Api, add_user
from tests.support.factors import code_now, with_factor
from tests.support.openid import CLIENT

TEST = "/single-sign-on/test/"


def with_password(name):
    return Client().post("/sign-in/", {"username": name, "password": PASSWORD})


def use(link):
    password = "another long one"
    return Client().post("/welcome/", {"link": link, "password": password, "again": password})


@pytest.fixture
def required(company, pages):
    company.trip(pages, TEST)
    company.change(required=True, emergency_administrators=["ada"])
    return company


def test_the_test_shows_claims_and_roles_and_changes_nobody(company, pages):
    company.change(enabled=False)
    assert "turned off" in company.refusal()
    assert "Sign in with" not in Client().get("/sign-in/").text

    page = company.trip(pages, TEST, department="Finance")
    assert "grace would have ServiceUser." in page
    assert "Finance" in page
    company.change(role_map={"Auditor": ["payroll"]})
    assert "grace would have Auditor." in pages.get("/single-sign-on/").text
    assert "no claim called “groups”" in company.trip(pages, TEST, groups=None)
    assert "more than 200" in company.trip(pages, TEST, groups=None, hasgroups=True)
    company.api.get("/users/grace", status=404)

    assert company.change(client_secret="wrong")["tested_at"] is None
    assert "Check the client ID and the client secret" in company.trip(pages, TEST)
    assert company.change()["tested_at"] is None


def test_settings_are_tidied_or_refused(company):
    guid = "0A1B2C3D-0000-4000-8000-00000000ABCD"
    saved = company.change(
        issuer=f" {company.provider.url}/.well-known/openid-configuration ",
        scopes="email, profile",
        role_map={"Auditor": [guid, " Audit ", ""], "ServiceUser": []},
    )
    assert (saved["issuer"], saved["scopes"]) == (company.provider.url, "openid email profile")
    assert saved["role_map"] == {"Auditor": [guid.lower(), "Audit"]}
    for change, field in [
        ({"issuer": "http://login.example.com"}, "issuer"),
        ({"issuer": "https://login.example.com"}, "client_secret"),
        ({"issuer": ""}, "enabled"),
        ({"role_map": {}}, "role_map"),
        ({"roles_claim": ""}, "roles_claim"),
        ({"emergency_administrators": ["nobody"]}, "emergency_administrators"),
    ]:
        assert company.change(422, **change)["errors"][0]["field"] == field
    assert company.change(issuer="", enabled=False)["has_client_secret"] is False
    assert faults() == []


def test_the_secret_is_never_shown_and_follows_key_rotation(company, pages, settings, monkeypatch):
    shown = [pages.get(f"/single-sign-on/{part}").text for part in ("", "provider/")]
    stored = [Provider.objects.values().get(), company.change(), company.trail("sso.change")]
    assert CLIENT["client_secret"] not in str([shown, stored])

    monkeypatch.setattr(rotation.Key, "is_in_file", False)
    settings.ENCRYPTION_KEY, old = "new", settings.ENCRYPTION_KEY
    assert "another encryption key" in company.refusal()
    settings.ENCRYPTION_KEY = f"new,{old}"
    rotation.rotate()
    settings.ENCRYPTION_KEY = "new"
    assert is_signed_in(company.sign_in().client)


def test_requiring_it_takes_a_test_and_a_way_in(company, pages):
    add_user("bo", "ServiceAdministrator")
    company.api.post("/users", {"username": "invited", "roles": ["ServiceAdministrator"]})
    assert "Test these settings" in company.change(409, required=True, emergency_administrators=["ada"])["detail"]
    company.trip(pages, TEST)
    assert "who has a password" in company.change(422, required=True, emergency_administrators=["invited"])["detail"]
    assert "could not sign in" in company.change(409, required=True, emergency_administrators=["bo"])["detail"]
    assert company.change()["required"] is False
    company.api.post("/users/ada/identity", {"subject": "1"})
    company.change(required=True, emergency_administrators=["bo"])
    company.change(422, enabled=False)
    company.change(422, emergency_administrators=[])


def test_while_it_is_required_no_password_or_link_gets_round_it(company, pages):
    ben = add_user("ben", "ServiceUser")
    by_password, by_provider = with_password("ben").client, company.sign_in().client
    link = company.api.post("/users/ben/link")["url"]
    company.trip(pages, TEST)
    form = {"mode": "required", "emergency_administrators": ["ada"]}
    assert "HX-Refresh" in pages.post("/single-sign-on/access/", form, headers=HTMX)

    assert [is_signed_in(each) for each in (by_password, by_provider, pages)] == [False, True, True]
    for reply in (with_password("ben"), use(link)):
        assert "Single sign-on is required" in reply.text
        assert not is_signed_in(reply.client)
    company.api.post("/users/ben/link", status=409)
    company.api.post("/invitations", {"username": "cy"}, status=409)
    Api(ben).get("/runs")

    company.change(required=False)
    assert is_signed_in(with_password("ben").client)


def test_a_second_factor_is_for_passwords_and_does_not_get_round_it(company, pages):
    with_factor(add_user("ben", "ServiceUser"))
    company.api.post("/users/ben/identity", {"subject": "1001"})
    halfway = with_password("ben").client
    company.trip(pages, TEST)
    company.change(required=True, emergency_administrators=["ada"])
    assert "Single sign-on is required" in halfway.post("/sign-in/code/", {"code": code_now()}).text
    assert not is_signed_in(halfway)
    assert is_signed_in(company.sign_in().client)


def test_an_emergency_administrators_sign_in_raises_an_alert(required, pages):
    assert "Nobody is told" in pages.get("/single-sign-on/").text
    required.api.put("/connections/chat", {"type": "slack", "webhook_url": required.provider.url})
    required.api.post("/alert-rules", {"name": "Ops", "connection": "chat"})
    add_user("bo", "ServiceAdministrator")
    required.change(emergency_administrators=["ada", "bo"])
    required.sign_in()
    assert not Alert.objects.exists()

    assert is_signed_in(with_password("ada").client)
    assert is_signed_in(use(required.api.post("/users/bo/link")["url"]).client)
    text = messages.about(Alert.objects.all()).text
    assert "administrator ada signed in" in text
    assert "administrator bo signed in" in text
    assert "access.emergency" in pages.get(Alert.objects.first().path).text
    assert [entry["actor"] for entry in required.trail("access.emergency")] == ["bo", "ada"]


def test_if_no_rule_asks_for_emergency_sign_ins_every_rule_is_told(required):
    required.api.put("/connections/chat", {"type": "slack", "webhook_url": required.provider.url})
    required.api.post("/alert-rules", {"name": "Old", "connection": "chat", "conditions": ["failed"]})
    with_password("ada")
    required.api.post("/alert-rules", {"name": "Security", "connection": "chat", "conditions": ["emergency_access"]})
    with_password("ada")
    assert [alert.rule.name for alert in Alert.objects.order_by("id")] == ["Old", "Security"]


def test_an_emergency_administrator_who_loses_the_role_is_signed_out(required):
    add_user("bo", "ServiceAdministrator")
    required.change(emergency_administrators=["ada", "bo"])
    browser = with_password("bo").client
    required.api.patch("/users/bo", {"name": "Bo"})
    assert is_signed_in(browser)
    required.api.patch("/users/bo", {"roles": ["ServiceUser"]})
    assert not is_signed_in(browser)


@pytest.mark.parametrize("change", [{"enabled": False}, {"issuer": "https://another.example", **CLIENT}])
def test_giving_up_a_provider_ends_the_sign_ins_that_it_made(company, pages, change):
    browser = company.sign_in().client
    company.change(name="Acme")
    assert is_signed_in(browser)
    company.change(**change)
    assert (is_signed_in(browser), is_signed_in(pages)) == (False, True)


def test_the_last_way_in_cannot_be_taken_away(required):
    api = required.api
    required.sign_in(groups=["admins"])
    api.post("/users/ada/identity", {"subject": "1"})
    assert "last administrator who can sign in with a password" in required.refusal(sub="1")
    add_user("bo", "ServiceAdministrator")
    assert "last emergency administrator" in required.refusal(sub="1")
    for change in ({"locked": True}, {"roles": []}):
        assert "last emergency administrator" in api.patch("/users/ada", change, status=409)["detail"]
    api.delete("/users/ada", status=409)
    assert required.roles("ada") == ["ServiceAdministrator"]

    required.change(emergency_administrators=["ada", "bo"])
    api.delete("/users/bo")
    assert faults() == []


def test_resetlink_is_the_way_back_in(required):
    required.sign_in(groups=["admins"])
    call_command("resetlink", "grace", stdout=(link := StringIO()), stderr=(said := StringIO()))
    assert "now an emergency administrator" in said.getvalue()
    assert is_signed_in(use(link.getvalue()).client)
    assert required.trail("sso.change")[0]["actor"] == "(command line)"
    assert len(required.trail("access.emergency")) == 1
    assert faults() == []

    add_user("ben", "ServiceUser")
    with pytest.raises(CommandError, match="not an emergency administrator"):
        call_command("resetlink", "ben")
