from console.accounts import setup
from console.accounts.models import User
from tests.support.clients import HTMX, PASSWORD, Api, signed_in


def test_the_setup_link_creates_one_administrator(client, db):
    link = setup.path()
    form = {"username": "ada", "password": PASSWORD, "again": PASSWORD, "time_zone": "Asia/Tokyo"}
    assert client.post("/setup/guessed/", form).status_code == 404
    assert client.post(link, form).status_code == 302
    assert User.objects.get().roles == ["ServiceAdministrator"]
    assert client.get("/users/").status_code == 200
    assert client.post(link, form | {"username": "eve"}).status_code == 404
    assert setup.path() is None


def test_names_match_in_any_case(client, admin):
    assert client.post("/sign-in/", {"username": "Ada", "password": PASSWORD}).status_code == 302


def test_guessing_is_throttled_but_never_locks_the_user(client, admin):
    for name in ["ada", "ADA", "Ada", " ada", "adA"]:
        client.post("/sign-in/", {"username": name, "password": "wrong"})
    right = {"username": "ada", "password": PASSWORD}
    assert client.post("/sign-in/", right).status_code == 429
    assert client.post("/sign-in/", right, REMOTE_ADDR="127.0.0.2").status_code == 302
    assert Api(admin).get("/preferences")["locked"] is False


def test_changing_a_password_needs_the_old_one_and_ends_other_sign_ins(pages, admin):
    elsewhere = signed_in(admin)
    form = {"current": "wrong", "password": "a new long secret", "again": "a new long secret"}
    assert "not your current password" in pages.post("/preferences/password/", form, headers=HTMX).text
    pages.post("/preferences/password/", form | {"current": PASSWORD}, headers=HTMX)
    assert pages.get("/preferences/").status_code == 200
    assert elsewhere.get("/preferences/").status_code == 302


def test_a_token_works_until_it_is_revoked(client, api):
    token = api.post("/tokens", {"name": "Reports"})["token"]
    headers = {"Authorization": f"Bearer {token}"}
    assert client.get("/api/v1/preferences", headers=headers).json()["username"] == "ada"
    api.delete(f"/tokens/{api.get('/tokens')['items'][0]['id']}")
    assert client.get("/api/v1/preferences", headers=headers).status_code == 401


def test_a_sign_in_is_no_way_into_the_api(pages):
    assert pages.get("/api/v1/users").status_code == 401
