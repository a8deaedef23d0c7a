import re

import pytest
from django.core.management import CommandError, call_command
from django.test import Client

from console.accounts.models import Token
from console.accounts.roles import Role
from console.api.root import api as the_api
from console.audit.models import Entry
from console.integrations.models import Integration
from console.management.base import InstallationCommand
from tests.audit.conftest import faults
from tests.support.clients import HTMX, Api, add_user
from tests.support.feeds import Feed

# Written out again, so that a slip in the list itself shows.
SUBMITTING = {
    "POST /integrations/{code}/runs",
    "GET /runs",
    "GET /runs/{run_id}",
    "GET /runs/{run_id}/steps/{step}/{kind}",
    "GET /runs/{run_id}/files/{parameter}",
}


def using(token):
    api = Api.__new__(Api)
    api.client = Client(headers={"Authorization": f"Bearer {token}"})
    return api


def narrowed(api, scope, *codes):
    return using(api.post("/tokens", {"name": scope, "scope": scope, "integrations": list(codes)})["token"])


def operations():
    return {
        f"{method} {route.replace('{int:', '{')}"
        for router in the_api._get_bound_routers()
        for route, view in router.path_operations.items()
        for operation in view.operations
        for method in operation.methods
    }


def let_through(api, among=None, **parts):
    """The operations that the token is not refused, when each is called with these parts in its address."""

    def status(operation):
        method, route = operation.split()
        return api.send(method, "/api/v1" + re.sub(r"{(\w+)}", lambda part: str(parts.get(part[1], 999)), route), b"")[
            0
        ]

    return {operation for operation in among or operations() if status(operation) != 403}


@pytest.fixture
def feeds(engine, api):
    return Feed(api, code="PAY"), Feed(api, code="OTHER")


@pytest.mark.slow
def test_every_operation_is_refused_unless_the_scope_lists_it(api, feeds):
    own, other = (feed.submit() for feed in feeds)
    submitter, reader = narrowed(api, "submit", "PAY"), narrowed(api, "read")
    assert let_through(submitter, code="PAY", run_id=own) == SUBMITTING
    assert let_through(submitter, SUBMITTING, code="OTHER", run_id=other) == {"GET /runs"}
    assert let_through(reader, code="PAY", run_id=own) == {each for each in operations() if each.startswith("GET")}
    assert [each.client.get("/metrics").status_code for each in (submitter, reader)] == [403, 200]


def test_a_submit_token_starts_its_integrations_and_lists_only_their_runs(api, feeds, engine):
    feeds[1].submit()
    submitter = narrowed(api, "submit", "pay")
    run = submitter.post("/integrations/PAY/runs")["id"]
    engine.work()
    assert submitter.get(f"/runs/{run}")["status"] == "succeeded"
    assert [each["id"] for each in submitter.get("/runs")["items"]] == [run]
    for query in ("integration=OTHER", "integration=NONE", f"id={run - 1}"):
        assert submitter.get(f"/runs?{query}") == {"items": [], "next": None, "notes": []}
    add_user("ben", Role.USER)
    submitter.post("/integrations/PAY/runs", {"run_as": "ben"}, status=403)


def test_a_scope_gives_nothing_that_the_roles_do_not(feeds):
    viewer = Api(add_user("vera", Role.VIEWER))
    narrowed(viewer, "submit", "PAY").post("/integrations/PAY/runs", status=403)
    narrowed(viewer, "read").get("/users", status=403)
    Api(add_user("nobody")).post("/tokens", {"name": "x", "scope": "submit", "integrations": ["NONE"]}, status=403)


def test_a_narrowed_token_makes_no_other(api, feeds):
    for token in (narrowed(api, "read"), narrowed(api, "submit", "PAY")):
        token.post("/tokens", {"name": "Wider"}, status=403)
    assert Entry.objects.filter(action="access.refused", target="POST /api/v1/tokens").count() == 2


def test_an_integration_that_is_deleted_and_made_again_is_out_of_reach(api, feeds, engine, pages):
    submitter = narrowed(api, "submit", "PAY", "OTHER")
    old = submitter.post("/integrations/PAY/runs")["id"]
    engine.work()
    feeds[0].post("deactivate")
    api.delete("/integrations/PAY")
    new = Feed(api, code="PAY").submit()

    assert "made again" in submitter.post("/integrations/PAY/runs", status=403)["detail"]
    for run in (old, new):
        submitter.get(f"/runs/{run}", status=403)
    assert submitter.get("/runs")["items"] == []
    submitter.post("/integrations/OTHER/runs")
    assert api.get("/tokens")["items"][0]["integrations"] == ["OTHER"]
    assert "Only start <small>OTHER</small>" in pages.get("/preferences/").text
    assert faults() == []

    token = Token.objects.get(name="submit")
    for edit in ({"scope": "full"}, {"integrations": dict(Integration.objects.values_list("code", "pk"))}):
        Token.objects.filter(pk=token.pk).update(**edit)
        assert "submit (not as it was issued)" in faults()[0]
        token.save()


@pytest.mark.parametrize(
    ("asked", "field", "words"),
    [
        ({"scope": "submit"}, "integrations", "at least one"),
        ({"scope": "submit", "integrations": ["NONE"]}, "integrations", "no integration with the code “NONE”"),
        ({"integrations": ["PAY"]}, "integrations", "Only a token with the scope submit"),
        ({"scope": "write"}, "scope", "read"),
    ],
)
def test_an_unclear_request_makes_no_token(api, asked, field, words):
    [error] = api.post("/tokens", {"name": "x"} | asked, status=422)["errors"]
    assert (error["field"], words in error["message"]) == (field, True)
    assert Token.objects.count() == 1


def test_pages_and_the_command_narrow_tokens_and_say_who_issued_them(api, feeds, pages, monkeypatch):
    monkeypatch.setattr(InstallationCommand, "prepare", lambda self: None)
    api.post("/users", {"username": "robot", "roles": ["ServiceAdministrator"], "service": True})
    for scope in ("submit", "read"):
        pages.post("/users/robot/tokens/new/", {"name": "x", "scope": scope, "integrations": ["PAY"]}, headers=HTMX)
    call_command("token", "robot", "--scope", "submit", "--integration", "PAY", "--integration", "OTHER")
    with pytest.raises(CommandError, match="at least one"):
        call_command("token", "robot", "--scope", "submit")
    using(api.post("/users/robot/tokens", {"name": "x"})["token"]).post("/users/robot/tokens", {"name": "x"})
    listed = api.get("/users/robot/tokens")["items"][::-1]
    assert [(each["scope"], each["integrations"], each["issued_by"]) for each in listed] == [
        ("submit", ["PAY"], "ada"),
        ("read", [], "ada"),
        ("submit", ["OTHER", "PAY"], "(command line)"),
        ("full", [], "ada"),
        ("full", [], "ada"),
    ]
    assert api.get("/users/robot/reach")["tokens"][::-1] == listed
    assert faults() == []


def test_among_very_many_integrations_the_codes_are_typed(api, pages, monkeypatch):
    monkeypatch.setattr("console.pages.users.forms.MAX_TICK_BOXES", 1)
    for code in ("ONE", "TWO"):
        Feed(api, code=code)
    asked = {"name": "x", "scope": "submit"}
    refused = pages.post("/preferences/tokens/new/", asked | {"integrations": "ONE, NONE"}, headers=HTMX).text
    assert ("no integration with the code “NONE”" in refused, 'value="ONE, NONE"' in refused) == (True, True)
    pages.post("/preferences/tokens/new/", asked | {"integrations": " one,TWO "}, headers=HTMX)
    assert [sorted(each["integrations"]) for each in api.get("/tokens")["items"] if each["name"] == "x"] == [
        ["ONE", "TWO"]
    ]
