from html import unescape

import pytest
from django.core.cache import cache
from django.test import Client

from tests.support.clients import HTMX
from tests.support.openid import CLIENT, StandInProvider

ROLE_MAP = {"ServiceAdministrator": ["admins"], "ServiceUser": ["payroll"], "ServiceViewer": ["staff"]}
GRACE = {"sub": "1001", "preferred_username": "grace", "name": "Grace Lee", "groups": ["payroll"]}


class Company:
    """A provider, and Tickwell set up to use it."""

    def __init__(self, api, provider):
        self.api, self.provider = api, provider
        self.change(issuer=provider.url, **CLIENT, roles_claim="groups", role_map=ROLE_MAP, enabled=True)

    def change(self, status=None, **settings):
        return self.api.patch("/single-sign-on", settings, status=status)

    def sign_in(self, sign=None, start="/sign-in/sso/", **claims):
        """Grace, unless the claims say otherwise. Returns the last reply, whose `client` is her browser."""
        reply = (browser := Client()).get(start)
        if reply.status_code != 302:
            return reply
        return browser.get(self.provider.authorize(reply.url, GRACE | claims, sign))

    def refusal(self, **claims):
        reply = self.sign_in(**claims)
        assert reply.status_code >= 400
        assert not is_signed_in(reply.client)
        return reply.context["reason"]

    def trip(self, browser, path, body=None, **claims):
        """Returns the text of the page on which a test or a link ends."""
        address = browser.post(path, body, headers=HTMX)["HX-Redirect"]
        return unescape(browser.get(self.provider.authorize(address, GRACE | claims), follow=True).text)

    def roles(self, name="grace"):
        return self.api.get(f"/users/{name}")["roles"]

    def applicants(self):
        return self.api.get("/single-sign-on/applicants")["items"]

    def trail(self, action):
        return self.api.get(f"/audit?action={action}")["items"]


def is_signed_in(browser):
    return browser.get("/roles/").status_code == 200


@pytest.fixture
def company(engine, api):
    cache.clear()
    with StandInProvider() as provider:
        yield Company(api, provider)
