"""Invitations and password resets."""

from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.test import Client

from console.accounts.models import Link
from console.accounts.roles import Role
from tests.support.clients import HTMX, PASSWORD, Api, add_user, signed_in

NEW = "a new long secret"
DEAD = "This link has expired, been used or been replaced."


def follow(link, password=NEW, client=None):
    return (client or Client()).post("/welcome/", {"link": link, "password": password, "again": password})


def signs_in(name, password):
    return Client().post("/sign-in/", {"username": name, "password": password}).status_code == 302


@pytest.fixture
def link(engine, api):
    return api.post("/invitations", {"username": "ben", "roles": ["ServiceUser"]})["url"]


def test_an_invitation_works_once_and_signs_the_user_in(client, link):
    assert link.startswith("http://testserver/welcome/#")
    assert 'value="ben"' in client.post("/welcome/", {"link": link}).text, "looking does not use it up"
    assert "too short" in follow(link, "short").text
    assert follow(f" {link}\n", client=client).status_code == 302
    assert client.get("/integrations/").status_code == 200
    assert DEAD in follow(link, "somebody else's secret").text
    assert signs_in("ben", NEW)


def test_the_link_is_kept_nowhere(api, link, caplog):
    caplog.set_level("DEBUG")
    key = link.partition("#")[2]
    assert key not in str(list(Link.objects.values()))
    follow(link), follow(link)
    trail = api.get("/audit")["items"]
    assert {("ada", "user.add"), ("ada", "user.invite"), ("ben", "user.change")} <= {
        (entry["actor"], entry["action"]) for entry in trail
    }
    assert key not in str(trail) + caplog.text


@pytest.mark.parametrize("end", ["time", "newer link", "lock", "password", "deletion"])
def test_what_ends_a_link(engine, api, link, end):
    match end:
        case "time":
            engine.move_to("08:00", days=7)
        case "newer link":
            api.post("/users/ben/link")
        case "lock":
            api.patch("/users/ben", {"locked": True})
            assert "Unlock them first" in api.post("/users/ben/link", status=409)["detail"]
            api.patch("/users/ben", {"locked": False})
        case "password":
            api.patch("/users/ben", {"password": PASSWORD})
        case "deletion":
            api.delete("/users/ben")
    assert DEAD in follow(link).text
    assert not signs_in("ben", NEW)


@pytest.mark.parametrize(("method", "body"), [("PATCH", {"locked": True}), ("PATCH", {"roles": []}), ("DELETE", None)])
def test_an_administrator_who_leaves_keeps_no_way_back_in(api, method, body):
    link = Api(add_user("eve", Role.ADMINISTRATOR)).post("/users/ada/link")["url"]
    api.call(method, "/users/eve", body)
    assert DEAD in follow(link).text


def test_a_reset_lasts_a_day_and_ends_the_old_password_its_sign_ins_and_throttling(engine, pages, settings):
    settings.PUBLIC_URL = "https://tickwell.example"
    elsewhere = signed_in(add_user("ben"))
    for _ in range(5):
        signs_in("Ben", "forgotten")
    issued = pages.post("/users/ben/link/", headers=HTMX).context["link"]
    assert issued.url.startswith("https://tickwell.example/welcome/#")
    assert f"{issued.expires_at:%d %H:%M}" == "05 08:00"
    follow(issued.url)
    assert elsewhere.get("/preferences/").status_code == 302
    assert (signs_in("ben", PASSWORD), signs_in("ben", NEW)) == (False, True)


def test_the_command_lets_a_locked_out_administrator_back_in(admin):
    add_user("ben", Role.ADMINISTRATOR, locked=True)
    with pytest.raises(CommandError, match="ben is locked"):
        call_command("resetlink", "ben")
    call_command("resetlink", "ben", "--unlock", "--port", "8123", stdout=(printed := StringIO()))
    assert printed.getvalue().startswith("http://127.0.0.1:8123/welcome/#")
    follow(printed.getvalue())
    assert signs_in("ben", NEW)
