"""Only a reply that this browser asked for, with a token that the provider made for it, signs anyone in."""

import time

import jwt
from cryptography.hazmat.primitives.asymmetric import ec
from django.core.cache import cache
from django.test import Client

from tests.single_sign_on.conftest import GRACE, is_signed_in
from tests.support import tls
from tests.support.openid import CLIENT, StandInProvider
from tests.support.web import HANG_UP, Answer


def test_a_token_with_any_fault_is_refused(company):
    other_key = ec.generate_private_key(ec.SECP256R1())
    faults = [
        ({"iss": "https://elsewhere.example"}, "iss"),
        ({"aud": "another-client"}, "aud"),
        ({"aud": ["tickwell", "another-client"], "azp": "another-client"}, "azp"),
        ({"nonce": "of another attempt"}, "nonce"),
        ({"nonce": None}, "nonce"),
        ({"exp": int(time.time()) - 600}, "Check the clocks"),
        ({"exp": None}, "exp"),
        ({"sub": None}, "sub"),
        ({"sub": ""}, "who signed in"),
        ({"sign": lambda claims: jwt.encode(claims, None, "none", {"kid": "1"})}, "can't be trusted"),
        ({"sign": lambda claims: jwt.encode(claims, "s" * 32, "HS256", {"kid": "1"})}, "can't be trusted"),
        ({"sign": lambda claims: jwt.encode(claims, other_key, "ES256", {"kid": "1"})}, "signature"),
        ({"sign": lambda claims: "not a token"}, "can't be trusted"),
        ({"sign": lambda claims: None}, "no ID token"),
    ]
    for fault, cause in faults:
        assert cause in company.refusal(**fault), fault
    company.api.get("/users/grace", status=404)
    assert company.applicants() == []
    assert is_signed_in(company.sign_in().client)


def test_a_reply_works_once_in_its_own_browser_and_within_the_hour(company, engine):
    browser = Client()
    first, second, third = (company.provider.authorize(browser.get("/sign-in/sso/").url, GRACE) for _ in range(3))
    assert "another browser" in Client().get(first).text
    assert browser.get("/sign-in/sso/callback/?code=1").status_code == 422
    assert browser.get(first).status_code == 302  # although other tabs have begun since
    assert "used already" in browser.get(first).text
    company.change(scopes="profile, email groups")
    assert "changed meanwhile" in browser.get(second).text
    engine.move_to("09:01")
    assert "expired" in browser.get(third).text


def test_it_goes_on_only_to_a_page_of_tickwell(company):
    assert company.sign_in(start="/sign-in/sso/?next=/runs/%3Fstatus%3Dfailed").url == "/runs/?status=failed"
    assert company.sign_in(start="/sign-in/sso/?next=//elsewhere.example/").url == "/"


def test_a_provider_that_fails_gives_the_cause_and_changes_no_role(company):
    company.sign_in()
    for route, answer, cause in [
        ("POST /token", HANG_UP, "The connection to 127.0.0.1 failed"),
        ("POST /token", Answer("<html>", 502), "502"),
        ("POST /token", ["a list"], "provider"),
        ("GET /keys", {"keys": 1}, "can't be read"),
        ("GET /userinfo", Answer("", 503), "503"),
        ("GET /userinfo", {"sub": "someone else", "groups": ["admins"]}, "does not match"),
    ]:
        company.provider.on(route, answer, None)
        assert cause in company.refusal(groups=None), answer
    company.change(client_secret="out of date")
    assert "client secret" in company.refusal()
    assert company.roles() == ["ServiceUser"]

    browser = Client()
    back = company.provider.authorize(browser.get("/sign-in/sso/").url, GRACE)
    assert "&lt;b&gt;Not assigned" in browser.get(f"{back}&error=access_denied&error_description=<b>Not assigned").text


def test_discovery_must_name_the_issuer_and_use_https(company):
    url, metadata = company.provider.url, dict(company.provider.metadata)
    for fault, cause in [
        ({"issuer": f"{url}/{{tenantid}}"}, "calls itself"),
        ({"authorization_endpoint": "http://elsewhere.example/"}, "must start with https://"),
        ({"jwks_uri": None}, "jwks_uri"),
    ]:
        company.provider.metadata = metadata | fault
        assert cause in company.refusal()
    company.provider.metadata = metadata | {"issuer": f"{url}/"}
    assert company.sign_in(iss=f"{url}/").status_code == 302
    cache.clear()
    company.change(issuer=f"{url}/wrong", **CLIENT)
    assert "Check the issuer" in company.refusal()


def test_a_companys_own_certificate_must_be_named(company):
    own = tls.identity()
    with StandInProvider(own.context) as company.provider:
        company.change(issuer=company.provider.url, **CLIENT)
        assert "The certificate of 127.0.0.1 can't be trusted" in company.refusal()
        company.change(422, trusted_certificate=own.certificate)
        company.change(trusted_certificate=own.certificate, **CLIENT)
        assert is_signed_in(company.sign_in().client)
