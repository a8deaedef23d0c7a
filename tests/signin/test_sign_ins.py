import pytest
from django.test import Client

from console.accounts import sign_ins
from console.accounts.models import SignIn
from console.audit.models import Entry
from runs.processes import retention
from tests.support.clients import HTMX, PASSWORD, Api, add_user, signed_in

LIST = "/preferences/sign-ins"
WEBKIT = "AppleWebKit/537.36 (KHTML, like Gecko)"
EDGE = f"Mozilla/5.0 (Windows NT 10.0; Win64; x64) {WEBKIT} Chrome/140.0.0.0 Safari/537.36 Edg/140.0.0.0"


def is_in(client):
    return client.get("/preferences/").status_code == 200


def test_people_see_and_end_their_own_sign_ins_and_nobody_elses(api, pages):
    laptop = Client(headers={"User-Agent": EDGE}, REMOTE_ADDR="127.0.0.7")
    laptop.post("/sign-in/", {"username": "ada", "password": PASSWORD})
    newest, _ = api.get(LIST)["items"]
    assert (newest["browser"], newest["address"], newest["method"]) == ("Edge on Windows", "127.0.0.7", "password")
    assert "Edge on Windows" in pages.get("/preferences/").text

    bens = Api(add_user("ben"))
    assert bens.get(LIST)["items"] == []
    bens.delete(f"{LIST}/{newest['id']}", status=404)
    pages.post(f"{LIST}/{newest['id']}/end/", headers=HTMX)
    assert (is_in(pages), is_in(laptop)) == (True, False)
    assert laptop.get("/sign-in/").status_code == 200
    assert Entry.objects.get(action="access.end").changes["address"]["before"] == "127.0.0.7"


def test_ending_the_others_spares_this_one_and_the_api_has_none_to_spare(api, pages, admin):
    other = signed_in(admin)
    pages.post(f"{LIST}/end-others/", headers=HTMX)
    assert (is_in(pages), is_in(other)) == (True, False)
    api.post(f"{LIST}/end-all")
    assert not is_in(pages)


def test_only_sign_ins_that_still_work_are_listed_or_kept(engine, api, pages, admin):
    signed_in(admin).post("/sign-out/")
    assert len(api.get(LIST)["items"]) == 1
    signed_in(admin)
    pages.post("/preferences/password/", {"current": PASSWORD, "password": "a new long one", "again": "a new long one"})
    assert [each["id"] for each in api.get(LIST)["items"]] == [pages.session[sign_ins.KEY]]
    engine.move_to("20:01")
    assert api.get(LIST)["items"] == []
    list(retention.prune())
    assert not SignIn.objects.exists()


@pytest.mark.parametrize(
    ("user_agent", "words"),
    [
        (f"Mozilla/5.0 (Linux; Android 10; K) {WEBKIT} Chrome/140.0.0.0 Mobile Safari/537.36", "Chrome on Android"),
        (f"Mozilla/5.0 (iPhone; CPU iPhone OS 18_6 like Mac OS X) {WEBKIT} Safari/604.1", "Safari on iPhone"),
        ("Mozilla/5.0 (Macintosh; Intel Mac OS X 10.15; rv:143.0) Gecko/20100101 Firefox/143.0", "Firefox on macOS"),
        ("<script>", "A browser"),
    ],
)
def test_a_browser_is_named_in_words(user_agent, words):
    assert sign_ins.browser_in(user_agent) == words
