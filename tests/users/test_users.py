import pytest

from console.accounts.roles import Role
from tests.support.clients import HTMX, PASSWORD, Api, add_user, signed_in


def test_a_user_is_added_changed_and_deleted_with_each_step_in_the_trail(api):
    api.post("/users", {"username": "ben", "password": PASSWORD, "roles": ["ServiceUser"]})
    changed = api.patch("/users/ben", {"roles": ["Auditor"], "time_zone": "europe/berlin"})
    assert (changed["roles"], changed["time_zone"]) == (["Auditor"], "Europe/Berlin")
    api.delete("/users/ben")
    api.get("/users/ben", status=404)

    deleted, change, added = api.get("/audit?limit=3")["items"]
    assert [entry["action"] for entry in (added, change, deleted)] == ["user.add", "user.change", "user.delete"]
    assert (change["actor"], change["target"], change["address"]) == ("ada", "ben", "127.0.0.1")
    assert change["changes"]["roles"] == {"before": ["ServiceUser"], "after": ["Auditor"]}


def test_a_password_change_is_recorded_without_the_password(api):
    api.patch("/users/ada", {"password": "another long secret"})
    assert api.get("/audit")["items"][0]["changes"] == {"password": {"before": None, "after": "(changed)"}}


@pytest.mark.parametrize(
    ("body", "status", "field"),
    [
        ({"username": "ADA"}, 409, "username"),
        ({"username": "a/b"}, 422, "username"),
        ({"username": "ben", "password": "short"}, 422, "password"),
        ({"username": "ben", "roles": ["Owner"]}, 422, "roles.0"),
        ({"username": "ben", "time_zone": "Mars/Olympus"}, 422, "time_zone"),
        ({"username": "ben", "rolls": []}, 422, "rolls"),
        ({}, 422, "username"),
    ],
)
def test_a_bad_user_is_refused_by_field(api, body, status, field):
    assert [error["field"] for error in api.post("/users", body, status=status)["errors"]] == [field]


@pytest.mark.parametrize(("method", "body"), [("PATCH", {"locked": True}), ("PATCH", {"roles": []}), ("DELETE", None)])
def test_the_last_administrator_stays(api, method, body):
    add_user("ben", Role.ADMINISTRATOR, locked=True)
    assert "last administrator" in api.call(method, "/users/ada", body, status=409)["detail"]


@pytest.mark.parametrize("other", [{"service": True}, {}], ids=["service account", "no password"])
@pytest.mark.parametrize(("method", "body"), [("PATCH", {"locked": True}), ("PATCH", {"roles": []}), ("DELETE", None)])
def test_an_administrator_who_cannot_sign_in_is_no_replacement(api, method, body, other):
    api.post("/users", {"username": "robot", "roles": [Role.ADMINISTRATOR], **other})
    assert "last administrator who can sign in" in api.call(method, "/users/ada", body, status=409)["detail"]
    api.call(method, "/users/robot", body)


def test_unlocking_brings_back_no_sign_in_and_no_token(api):
    ben = add_user("ben", Role.VIEWER)
    his_api, his_pages = Api(ben), signed_in(ben)
    api.patch("/users/ben", {"locked": True})
    assert api.get("/audit")["items"][0]["changes"] == {
        "locked": {"before": False, "after": True},
        "tokens": {"before": ["tests"], "after": None},
    }
    api.patch("/users/ben", {"locked": False})
    his_api.get("/preferences", status=401)
    assert his_pages.get("/preferences/").status_code == 302
    his_pages.post("/sign-in/", {"username": "ben", "password": PASSWORD})
    assert his_pages.get("/preferences/").status_code == 200


def test_a_new_user_of_a_deleted_name_inherits_no_sign_in_and_no_token(api):
    ben = add_user("ben", Role.VIEWER)
    his_api, his_pages = Api(ben), signed_in(ben)
    api.delete("/users/ben")
    add_user("ben", Role.VIEWER)
    his_api.get("/preferences", status=401)
    assert his_pages.get("/preferences/").status_code == 302


def test_the_roles_page_and_its_api_show_the_table(api, pages):
    roles = {role["name"]: role["abilities"] for role in api.get("/roles")["items"]}
    assert roles["Auditor"] == ["own_account", "view", "monitor", "audit"]
    assert pages.get("/roles/").text.count(">Yes<") == sum(map(len, roles.values()))


def test_locking_ends_sign_ins_and_tokens(api):
    ben = add_user("ben", Role.VIEWER)
    his_api, his_pages = Api(ben), signed_in(ben)
    api.patch("/users/ben", {"locked": True})
    his_api.get("/preferences", status=401)
    assert his_pages.get("/preferences/").url == "/sign-in/?next=/preferences/"
    assert his_pages.get("/preferences/", headers=HTMX).status_code == 401


def test_lists_are_paged_by_cursor(api):
    for name in "edcb":
        add_user(name)
    first = api.get("/users?limit=3")
    second = api.get(f"/users?limit=3&cursor={first['next']}")
    assert [user["username"] for user in first["items"] + second["items"]] == ["ada", "b", "c", "d", "e"]
    assert second["next"] is None
    assert api.get("/users?cursor=made-up", status=422)["errors"][0]["field"] == "cursor"
    assert api.get("/users?limit=1001", status=422)["detail"] == "limit: This must be at most 1,000."


def test_a_dialog_comes_back_with_the_error_beside_what_was_typed(pages):
    form = {"username": "ada", "name": "Typed <b>", "password": PASSWORD, "time_zone": "UTC", "roles": "Auditor"}
    response = pages.post("/users/new/", form, headers=HTMX)
    assert response.context["form"].errors == {"username": ["There is already a user called “ada”."]}
    assert 'value="Typed &lt;b&gt;"' in response.text
