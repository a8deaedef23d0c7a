import re
from contextlib import suppress
from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

import pytest
from django.contrib.sessions.models import Session
from django.core.management import CommandError, call_command
from django.test import Client

from console.accounts import throttling
from console.accounts.models import FactorRole, SecondFactor, User
from console.accounts.roles import Role
from console.audit.models import Entry
from console.common.errors import Invalid
from console.factors import checking, codes
from console.installation import rotation
from console.installation.keys import Key
from console.management.base import InstallationCommand
from console.pages.signin.completing import complete
from tests.audit.conftest import faults, in_threads
from tests.support.clients import HTMX, PASSWORD, Api, add_user, signed_in
from tests.support.engine import at
from tests.support.factors import RECOVERY, SECRET, code_now, with_factor
from tests.users.test_roles import PUBLIC
from tests.users.test_roles import pages as every_page

SET_UP, CODE, OWN = "/preferences/second-factor/", "/sign-in/code/", "/preferences/second-factor"
NEW_PASSWORD = {"password": "another long one", "again": "another long one"}


@pytest.fixture
def ben(engine):
    return with_factor(add_user("ben", Role.USER))


def after_password(name="ben", **more):
    client = Client()
    client.post("/sign-in/", {"username": name, "password": PASSWORD} | more)
    return client


def is_in(client):
    return client.get("/preferences/").status_code == 200


def signs_in(code):
    client = after_password()
    client.post(CODE, {"code": code})
    return is_in(client)


def key_on(page):
    return re.search(r'setup-key">([^<]+)', page.text)[1].replace(" ", "")


def actions(subject):
    return list(Entry.objects.filter(action__startswith=subject).order_by("id").values_list("actor", "action"))


def test_setting_up_takes_a_code_ends_other_sign_ins_and_stores_nothing_readable(engine, admin):
    here, elsewhere = signed_in(admin), signed_in(admin)
    secret = key_on(here.get(SET_UP))
    assert key_on(here.get(SET_UP)) == secret
    assert secret not in str([session.get_decoded() for session in Session.objects.all()])
    assert "doesn&#x27;t match" in here.post(SET_UP, {"code": code_now(secret, steps=5)}).text
    assert not SecondFactor.objects.exists()

    recovery = here.post(SET_UP, {"code": code_now(secret)}).context["codes"]
    stored = str([*SecondFactor.objects.values(), *Entry.objects.values()])
    assert len(set(recovery)) == 10
    assert not any(text in stored for text in [secret, *recovery, *(code.replace("-", "") for code in recovery)])
    assert (is_in(here), is_in(elsewhere)) == (True, False)
    assert "has been used" in after_password("ada").post(CODE, {"code": code_now(secret)}).text
    assert actions("factor") == [("ada", "factor.set_up")]
    assert faults() == []


def test_a_browser_that_was_left_signed_in_needs_the_password_and_cannot_guess_it(engine, admin):
    client = signed_in(admin)
    engine.move_to("08:11")
    form = {"code": code_now(key_on(client.get(SET_UP)))}
    assert client.post(SET_UP, form).context["form"].errors.keys() == {"password"}
    for _ in range(5):
        client.post(SET_UP, form | {"password": "wrong"})
    assert "too many wrong passwords" in client.post(SET_UP, form | {"password": PASSWORD}).text
    assert not SecondFactor.objects.exists()


def test_a_password_alone_opens_no_page(ben):
    client = after_password(next="/runs/")
    assert all(client.get(route).url.startswith("/sign-in/") for route, _ in every_page() if route not in PUBLIC)
    assert actions("access") == []
    assert client.post(CODE, {"code": code_now()}).url == "/runs/"
    assert Entry.objects.get(action="access.sign_in").changes["second_factor"]["after"] is True


def test_a_code_works_once_and_only_near_its_time(ben, engine):
    assert [signs_in(code_now(steps=steps)) for steps in (-2, 2, -1, -1, 1, 0)] == [0, 0, 1, 0, 1, 0]
    engine.move_to("08:01")
    assert signs_in(f" {code_now()[:3]} {code_now()[3:]} ")


def test_a_recovery_code_works_once_however_it_is_typed(ben):
    assert signs_in(RECOVERY[0].upper().replace("-", " "))
    assert not signs_in(RECOVERY[0])
    assert Api(ben).get(OWN) == {"enabled": True, "required": False, "recovery_codes_left": 1}
    assert actions("factor") == [("ben", "factor.recover")]


@pytest.mark.parametrize("typed", ["", "-", "١٢٣٤٥٦", "é" * 100, "287082287082"])
def test_junk_is_no_code(typed):
    assert codes.step_of(typed, SECRET, at("08:00")) is None


def test_guesses_are_throttled_for_the_user_wherever_they_come_from(ben, engine, api):
    for number in range(4):
        after_password().post(CODE, {"code": "wrong"}, REMOTE_ADDR=f"127.0.0.{number + 2}")
    assert "15 minutes" in Api(ben).post(f"{OWN}/turn-off", {"code": "wrong"}, status=429)["detail"]
    assert not signs_in(code_now())
    assert not signs_in(RECOVERY[0])
    assert len(actions("access.wrong_code")) == 5
    assert "after wrong codes" in signed_in(User.objects.get(username="ada")).get("/users/").text
    assert api.get("/users/ben")["locked"] is False
    engine.move_to("08:15")
    assert signs_in(code_now())
    assert SecondFactor.objects.get().failures == 0


def test_each_round_of_guesses_doubles_the_wait_up_to_a_day(engine):
    ends = [throttling.after_wrong_codes(failures, at("08:00")) for failures in (4, 5, 6, 10, 15, 5000)]
    assert ends == [None, at("08:15"), None, at("08:30"), at("09:00"), at("08:00") + timedelta(days=1)]


@pytest.mark.parametrize("meanwhile", ["time", {"password": "another long one"}, {"locked": True}])
def test_the_wait_for_a_code_ends(ben, engine, api, meanwhile):
    client = after_password()
    engine.move_to("08:11") if meanwhile == "time" else api.patch("/users/ben", meanwhile)
    assert client.post(CODE, {"code": code_now()}).url == "/sign-in/"
    assert not is_in(client)


def test_a_reset_link_sets_the_password_and_still_asks_for_the_code(ben, api, admin):
    client = signed_in(admin)
    assert client.post("/welcome/", NEW_PASSWORD | {"link": api.post("/users/ben/link")["url"]}).url == CODE
    assert not is_in(client)
    client.post(CODE, {"code": code_now()})
    assert client.get("/preferences/").context["user"] == ben
    assert User.objects.get(username="ben").password_reset_by == "ada"


def test_an_invitation_leads_to_setting_one_up(engine, api, client):
    api.put("/settings/second-factor", {"roles": ["ServiceUser"]})
    link = api.post("/invitations", {"username": "dee", "roles": ["ServiceUser"]})["url"]
    page = client.post("/welcome/", NEW_PASSWORD | {"link": link}, follow=True)
    assert page.request["PATH_INFO"] == SET_UP
    client.post(SET_UP, {"code": code_now(key_on(page))})
    assert is_in(client)


@pytest.mark.parametrize("last", ["policy", "role"])
def test_the_requirement_holds_for_someone_who_is_already_signed_in(engine, api, last):
    cy = add_user("cy", Role.VIEWER)
    client, their_api = signed_in(cy), Api(cy)
    changes = [("PUT", "/settings/second-factor"), ("PATCH", "/users/cy")]
    for method, path in changes if last == "role" else reversed(changes):
        assert is_in(client)
        api.call(method, path, {"roles": ["Auditor"]})

    for route, _ in every_page():
        if route not in {*PUBLIC, SET_UP}:
            assert client.post(route).url.startswith(f"{SET_UP}?next="), route
    assert client.get("/runs/", headers=HTMX).status_code == 401
    assert "second factor" in their_api.post("/tokens", {"name": "Way round"}, status=403)["detail"]
    assert their_api.get(OWN) == {"enabled": False, "required": True, "recovery_codes_left": 0}

    form = {"code": code_now(key_on(client.get(SET_UP)))}
    assert client.post(f"{SET_UP}?next=//example.invalid/", form).context["onward"] == "/"
    assert is_in(client)
    their_api.post("/tokens", {"name": "Reports"})
    their_api.post(f"{OWN}/turn-off", {"code": code_now()}, status=409)
    assert faults() == []


def test_an_administrator_who_owes_one_cannot_make_tokens_for_others(api):
    api.post("/users", {"username": "robot", "roles": ["ServiceUser"], "service": True})
    api.put("/settings/second-factor", {"roles": ["ServiceUser"]})
    api.post("/users/robot/tokens", {"name": "Needs none"})
    api.put("/settings/second-factor", {"roles": ["ServiceAdministrator"]})
    api.post("/users/robot/tokens", {"name": "Way round"}, status=403)


def test_single_sign_on_is_left_to_the_provider(ben, api, client, rf):
    api.put("/settings/second-factor", {"roles": ["ServiceUser"]})
    request = rf.get("/")
    request.session = client.session
    complete(request, ben, "sso")
    request.session.save()
    client.cookies["tickwell_session"] = request.session.session_key
    assert is_in(client)


def test_through_the_api_it_is_set_up_moved_renewed_and_turned_off(engine, api):
    def offer():
        offered = api.post(f"{OWN}/secret")
        assert parse_qs(urlsplit(offered["uri"]).query)["secret"] == [offered["secret"]]
        return {"secret": offered["secret"], "code": code_now(offered["secret"]), "password": PASSWORD}

    old, new = offer(), offer()
    api.post(OWN, old | {"password": "wrong"}, status=422)
    first = api.post(OWN, old)["recovery_codes"]
    assert api.post(OWN, new, status=422)["errors"][0]["field"] == "current_code"
    second = api.post(OWN, new | {"current_code": first[0]})["recovery_codes"]
    for outdated in (first[1], code_now(old["secret"], steps=1)):
        api.post(f"{OWN}/recovery-codes", {"code": outdated}, status=422)
    third = api.post(f"{OWN}/recovery-codes", {"code": code_now(new["secret"], steps=1)})["recovery_codes"]
    api.post(f"{OWN}/turn-off", {"code": second[0]}, status=422)
    assert api.get("/users")["items"][0]["second_factor"] is True
    api.post(f"{OWN}/turn-off", {"code": third[0]})
    assert is_in(after_password("ada"))
    assert faults() == []


@pytest.mark.parametrize(("clock", "moved"), [("08:09", True), ("08:11", False)])
def test_the_last_recovery_code_is_enough_to_move_to_a_new_phone_at_once(ben, engine, clock, moved):
    assert signs_in(RECOVERY[0])
    client = after_password()
    client.post(CODE, {"code": RECOVERY[1]})
    engine.move_to(clock)
    secret = key_on(client.get(SET_UP))
    client.post(SET_UP, {"code": code_now(secret)})
    assert (signs_in(code_now(secret, steps=1)), signs_in(code_now())) == (moved, not moved)


def test_one_code_sent_twice_at_once_works_once(transactional_db):
    user, code = with_factor(add_user("ben")), RECOVERY[0]

    def is_taken():
        with suppress(Invalid):
            return bool(checking.check(user, code))
        return False

    assert sorted(in_threads(is_taken, is_taken)) == [False, True]


def test_an_administrator_resets_a_lost_phone_but_not_their_own(ben, api, admin):
    phone = after_password()
    phone.post(CODE, {"code": code_now()})
    api.delete("/users/ben/second-factor")
    assert (is_in(phone), is_in(after_password())) == (False, True)
    assert actions("factor") == [("ada", "factor.reset")]
    assert User.objects.get(username="ben").factor_reset_by == "ada"
    api.delete("/users/ben/second-factor", status=409)
    with_factor(admin)
    api.delete("/users/ada/second-factor", status=409)


def test_the_command_line_lets_the_last_administrator_back_in(admin, api, monkeypatch):
    monkeypatch.setattr(InstallationCommand, "prepare", lambda self: None)
    with_factor(admin)
    api.put("/settings/second-factor", {"roles": ["ServiceAdministrator"]})
    call_command("resetfactor", "ADA")
    assert after_password("ada").get("/users/").url.startswith(SET_UP)
    assert actions("factor.reset") == [("(command line)", "factor.reset")]
    with pytest.raises(CommandError, match="needs a second factor"):
        call_command("token", "ada")


def test_secrets_follow_the_key_and_recovery_codes_outlast_it(ben, settings, monkeypatch):
    def rotate(keys, **options):
        monkeypatch.setenv(Key.ENCRYPTION.variable, keys)
        monkeypatch.setenv(Key.SECRET.variable, settings.SECRET_KEY)
        settings.ENCRYPTION_KEY = keys
        return rotation.rotate(**options).unreadable

    assert rotate(f"new,{settings.ENCRYPTION_KEY}") == []
    settings.ENCRYPTION_KEY = "new"
    assert signs_in(code_now())
    assert rotate("old", lost=True) == ["second factor of ben"]
    assert "key was lost" in after_password().post(CODE, {"code": code_now(steps=1)}).text
    assert signs_in(RECOVERY[0])


def test_verify_finds_a_factor_or_a_requirement_that_was_removed_outside_tickwell(engine, api):
    api.post(OWN, {"secret": SECRET, "code": code_now(), "password": PASSWORD})
    api.put("/settings/second-factor", {"roles": ["Auditor"]})
    SecondFactor.objects.all().delete()
    FactorRole.objects.all().delete()
    of_user, of_roles = faults()
    assert "Second factor" in of_user
    assert "roles that need a second factor was changed outside" in of_roles


def test_who_last_set_a_password_outlasts_the_users_own_change(api):
    api.post("/users", {"username": "robot", "roles": ["ServiceAdministrator"], "service": True})
    robot = Client(headers={"Authorization": f"Bearer {api.post('/users/robot/tokens', {'name': 'x'})['token']}"})
    add_user("cy")
    robot.patch("/api/v1/users/cy", {"password": "set by a robot"}, "application/json")
    cy = User.objects.get(username="cy")
    signed_in(cy).post("/preferences/password/", NEW_PASSWORD | {"current": "set by a robot"})
    cy.refresh_from_db()
    assert cy.check_password(NEW_PASSWORD["password"])
    assert cy.password_reset_by == "ada"
