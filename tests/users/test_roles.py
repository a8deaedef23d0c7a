"""Every page and API operation, as each role and as nobody."""

import re

import pytest
from django.test import Client
from django.urls import URLPattern, get_resolver

from console.accounts.roles import Ability, Role
from console.api.base import Needs
from console.api.root import api
from tests.support.clients import Api, add_user, signed_in

# Written out again, so that a slip in the table itself shows.
MAY = {
    Role.ADMINISTRATOR: "view operate intervene build see_values keep_tables monitor approve audit administer",
    Role.DEVELOPER: "view operate intervene build see_values keep_tables monitor",
    Role.USER: "view operate intervene see_values keep_tables",
    Role.MONITOR: "view monitor",
    Role.APPROVER: "view approve",
    Role.AUDITOR: "view monitor audit",
    Role.VIEWER: "view",
}
PUBLIC = {
    "/healthz",
    "/metrics",
    "/setup/999/",
    "/sign-in/",
    "/sign-in/code/",
    "/sign-in/sso/",
    "/sign-in/sso/callback/",
    "/sign-out/",
    "/welcome/",
}


def pages(resolver=None, prefix="/"):
    for entry in (resolver or get_resolver()).url_patterns:
        route = prefix + re.sub(r"<[^>]+>", "999", str(entry.pattern))
        if isinstance(entry, URLPattern):
            yield route, entry.callback
        elif entry.namespace != "api":
            yield from pages(entry, route)


def operations():
    for router in api._get_bound_routers():
        for route, view in router.path_operations.items():
            for operation in view.operations:
                yield operation.methods[0], re.sub(r"{[^}]+}", "999", route), operation.auth_callbacks


def test_every_route_names_an_ability():
    assert {route for route, view in pages() if not hasattr(view, "ability")} == PUBLIC
    assert [route for _, route, auth in operations() if [type(check) for check in auth] != [Needs]] == []


def test_nobody_gets_nowhere(db):
    client = Client()
    for route, _ in pages():
        if route not in PUBLIC:
            assert client.get(route).url.startswith("/sign-in/"), route
    for method, route, _ in operations():
        assert client.generic(method, f"/api/v1{route}").status_code == 401, route


@pytest.mark.parametrize("role", [*Role, None])
def test_each_role_gets_what_the_table_gives_and_no_more(db, role):
    user = add_user("ben", *filter(None, [role]))
    abilities = {Ability.OWN_ACCOUNT, *MAY.get(role, "").split()}
    client, his_api = signed_in(user), Api(user)
    for route, view in pages():
        for method in ["GET", "POST"] if route not in PUBLIC else []:
            assert (client.generic(method, route).status_code == 403) == (view.ability not in abilities), route
    for method, route, [needs] in operations():
        status, _ = his_api.send(method, f"/api/v1{route}", b"")
        assert (status == 403) == (needs.ability not in abilities), (method, route)


def test_whatever_changes_something_through_the_api_needs_more_than_looking():
    only_looking = {
        route for method, route, [needs] in operations() if method != "GET" and needs.ability is Ability.VIEW
    }
    assert only_looking == {"/preview", "/rules/from-boomi", "/integrations/999/schedule/changes"}
