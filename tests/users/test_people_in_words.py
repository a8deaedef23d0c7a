"""What administrators and auditors are told about people."""

from django.test import Client

from console.accounts.roles import Role
from tests.support.clients import HTMX, PASSWORD, add_user


def held(api, day):
    return {(each["username"], each["name"]): each for each in api.get(f"/reports/roles?on=2027-01-0{day}")["items"]}


def test_the_roles_report_says_who_each_user_was_on_the_day(engine, api, pages):
    viewer = {"roles": ["ServiceViewer"]}
    api.post("/users", viewer | {"username": "ben", "name": "Ben Okafor"})
    api.post("/users", viewer | {"username": "feeds", "service": True})
    link = api.post("/invitations", viewer | {"username": "cy", "name": "Cy Lee"})["url"]
    engine.move_to("10:00", days=1)
    Client().post("/welcome/", {"link": link, "password": PASSWORD, "again": PASSWORD})
    api.patch("/users/cy", {"name": "Cy Park"})
    api.delete("/users/ben")
    api.post("/users", viewer | {"username": "Ben", "name": "Ben Ross"})

    monday, tuesday = held(api, 4), held(api, 5)
    assert [who for who, each in monday.items() if each["service"]] == [("feeds", "")]
    assert [who for who, each in monday.items() if each["invitation_unused"]] == [("cy", "Cy Lee")]
    assert not tuesday["cy", "Cy Park"]["invitation_unused"]
    bens = [monday["ben", "Ben Okafor"], tuesday["ben", "Ben Okafor"], tuesday["Ben", "Ben Ross"]]
    assert [(each["holder"], each["holders"], bool(each["user_deleted_at"])) for each in bens] == [
        (1, 2, True),
        (1, 2, True),
        (2, 2, False),
    ]
    pages.force_login(add_user("ida", Role.AUDITOR), "django.contrib.auth.backends.ModelBackend")
    page = pages.get("/reports/roles/?on=2027-01-04").text
    for words in ("Ben Okafor", "Service account", "Invitation not used", "The 1st of 2 users with this user name"):
        assert words in page


def test_the_roles_report_refuses_a_day_that_is_yet_to_come(engine, api, pages):
    assert "to today, 2027-01-04" in pages.get("/reports/roles/?on=2027-01-05").text
    assert pages.get("/reports/roles/export/?on=2027-01-05").status_code == 422
    for path in ("/reports/roles", "/reports/roles/export"):
        assert api.get(f"{path}?on=2027-01-05", status=422)["errors"][0]["field"] == "on"


def test_inviting_with_no_role_asks_first(api, pages):
    typed = {"username": "cy", "time_zone": "UTC"}
    assert "No role is ticked" in pages.post("/users/invite/", typed, headers=HTMX).text
    api.get("/users/cy", status=404)
    assert "The link for cy" in pages.post("/users/invite/", typed | {"without_role": ""}, headers=HTMX).text


def test_administrators_see_who_is_held_back(engine, api, pages):
    def held_back():
        listed = {each["username"]: each["held_back_until"] for each in api.get("/users")["items"]}
        shown = ["Held back" in pages.get(address).text for address in ("/users/", "/users/Ben/reach/")]
        return listed["Ben"], listed["ada"], *shown

    add_user("Ben", Role.USER)
    for _ in range(5):
        assert held_back() == (None, None, False, False)
        Client().post("/sign-in/", {"username": "BEN", "password": "wrong"})
    assert held_back() == ("2027-01-04T08:15:00Z", None, True, True)
    engine.move_to("08:16")
    assert held_back() == (None, None, False, False)


def test_giving_up_ones_own_administrator_role_ends_on_a_page_that_one_may_see(pages):
    add_user("ben", Role.ADMINISTRATOR)
    reply = pages.post("/users/ada/edit/", {"roles": []}, headers=HTMX)
    assert "You are no longer an administrator." in pages.get(reply["HX-Redirect"]).text
