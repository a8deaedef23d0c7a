"""Tokens, and the service accounts that live by them."""

from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.test import Client

from console.accounts import tokens
from console.accounts.roles import Role
from tests.support.clients import HTMX, PASSWORD, Api, add_user
from tests.support.engine import at


class Bearer(Api):
    def __init__(self, token):
        self.client = Client(headers={"Authorization": f"Bearer {token}"})


def by_command(*arguments):
    call_command("token", *arguments, stdout=(printed := StringIO()))
    return printed.getvalue().strip()


@pytest.mark.parametrize("made", ["page", "api", "command"])
def test_a_token_expires(engine, api, pages, made):
    new = {"name": "Reports", "days": 7}
    make = {
        "page": lambda: pages.post("/preferences/tokens/new/", new, headers=HTMX).context["text"],
        "api": lambda: api.post("/tokens", new)["token"],
        "command": lambda: by_command("ada", "--days", "7"),
    }
    program = Bearer(make[made]())
    engine.move_to("07:59:59", days=7)
    program.get("/preferences")
    engine.move_to("08:00", days=7)
    program.get("/preferences", status=401)


def test_a_token_cannot_outlive_itself_by_making_another(engine, api):
    first = api.post("/tokens", {"name": "Brief", "days": 1})
    assert Bearer(first["token"]).post("/tokens", {"name": "For ever"})["expires_at"] == first["expires_at"]


def test_a_lifetime_must_be_sensible(api):
    assert api.post("/tokens", {"name": "x", "days": 10**9}, status=422)["errors"][0]["field"] == "days"
    with pytest.raises(CommandError, match="days: This must be at least 1"):
        by_command("ada", "--days", "0")


def test_use_is_noted_without_a_write_on_every_call(engine, admin, django_assert_num_queries):
    text = tokens.issue(admin, "Reports", by=admin)
    assert admin.tokens.get().last_used_at is None
    tokens.owner(text)
    engine.move_to("08:04")
    with django_assert_num_queries(1):
        assert tokens.owner(text) == admin
    engine.move_to("08:05")
    tokens.owner(text)
    assert admin.tokens.get().last_used_at == at("08:05")


def test_an_administrator_revokes_anyones_token_but_makes_none_for_a_person(api):
    his_api = Api(add_user("ben", Role.VIEWER))
    [token] = api.get("/users/ben/tokens")["items"]
    api.post("/users/ben/tokens", {"name": "Borrowed"}, status=409)
    his_api.delete(f"/tokens/{api.get('/tokens')['items'][0]['id']}", status=404)
    api.delete(f"/users/ben/tokens/{token['id']}")
    his_api.get("/preferences", status=401)


def test_a_locked_user_gets_no_token(db):
    add_user("ben", locked=True)
    with pytest.raises(CommandError, match="ben is locked"):
        by_command("ben")


def test_a_service_account_has_tokens_from_administrators_and_never_a_password(api, pages):
    pages.post("/users/new-service-account/", {"username": "robot", "roles": ["ServiceUser"]}, headers=HTMX)
    robot = Bearer(api.post("/users/robot/tokens", {"name": "Payroll"})["token"])
    assert robot.get("/preferences")["service"] is True
    robot.post("/tokens", {"name": "Another"}, status=403)

    assert "can't sign in" in api.patch("/users/robot", {"password": PASSWORD}, status=422)["detail"]
    api.post("/users", {"username": "droid", "service": True, "password": PASSWORD}, status=422)
    api.post("/users/robot/link", status=409)
    api.patch("/users/robot", {"service": False}, status=422)
    assert Client().post("/sign-in/", {"username": "robot", "password": PASSWORD}).status_code == 200
