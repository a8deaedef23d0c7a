"""No form that was left open, and no API call with an old ETag, overwrites what changed meanwhile."""

import re
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.db import connections
from django.urls import reverse

from console.accounts.roles import Role
from console.api.root import api as the_api
from console.common import exactjson
from console.pages.shared.forms import Form
from tests.bad_input.world import CALENDAR, FLOW, RULE, SCHEDULE, TABLE, World
from tests.browser.tour import routes
from tests.designer.conftest import FormValues
from tests.support.clients import HTMX, Api, add_user

MAIL = {"type": "smtp", "host": "127.0.0.1", "port": 9, "sender": "Tickwell <t@example.com>"}
WEB = {"type": "http", "base_url": "http://127.0.0.1:9/v1", "auth": {"kind": "bearer", "token": "t"}}

# For each resource: a body that changes it.
RESOURCES = {
    "/users/{username}": {"name": "Theirs"},
    "/preferences": {"name": "Theirs"},
    "/settings": {"payload_days": 9},
    "/settings/second-factor": {"roles": ["Auditor"]},
    "/single-sign-on": {"name": "Theirs"},
    "/connections/{code}": {"type": "database", "url": "sqlite:////theirs.db"},
    "/integrations/{code}": FLOW | {"name": "Theirs"},
    "/integrations/{code}/parameters": {"note": "Theirs", "amount": "1.50", "since": "2027-01-02T09:00+02:00"},
    "/integrations/{code}/labels": {"labels": ["Theirs"]},
    "/integrations/{code}/schedule": SCHEDULE | {"name": "Theirs"},
    "/alert-rules/{rule_id}": RULE | {"name": "Theirs"},
    "/runtimes/{code}": {"name": "Theirs"},
    "/calendars/{code}": CALENDAR | {"name": "Theirs"},
    "/tables/{code}": TABLE | {"name": "Theirs"},
    "/failed-records/{item_id}": {"record": {"name": "Theirs"}},
}

# For each form: the resource behind it, someone else's change, what is typed, and what must be stored in the end.
FORMS = {
    "/connections/mail/": (
        "PUT /connections/mail",
        MAIL | {"granted_to": {"roles": []}},
        {"roles": ["ServiceUser", "ServiceDeveloper"]},
        {"granted_to": {"roles": ["ServiceDeveloper"], "users": []}},
    ),
    "/connections/mail/?runtime=test": (
        "PUT /connections/mail?runtime=test",
        MAIL | {"port": 25},
        {"sender": "mine@example.com"},
        {"port": 25, "sender": "mine@example.com"},
    ),
    "/users/ben/edit/": (
        "PATCH /users/ben",
        {"roles": ["ServiceUser", "Auditor"]},
        {"name": "Mine"},
        {"roles": ["ServiceUser", "Auditor"], "name": "Mine"},
    ),
    "/preferences/": ("PATCH /users/ada", {"time_zone": "UTC"}, {"name": "Mine"}, {"time_zone": "UTC", "name": "Mine"}),
    "/settings/": ("PATCH /settings", {"run_days": 500}, {"payload_days": 9}, {"run_days": 500, "payload_days": 9}),
    "/users/second-factor/": (
        "PUT /settings/second-factor",
        {"roles": ["Auditor"]},
        {"roles": ["ServiceViewer"]},
        {"roles": ["Auditor", "ServiceViewer"]},
    ),
    "/single-sign-on/roles/": (
        "PATCH /single-sign-on",
        {"roles_claim": "groups", "role_map": {"Auditor": ["audit"]}},
        {"ServiceUser": "payroll"},
        {"roles_claim": "groups", "role_map": {"ServiceUser": ["payroll"], "Auditor": ["audit"]}},
    ),
    "/runtimes/test/edit/": (
        "PUT /runtimes/test",
        {"time_zone": "Asia/Tokyo"},
        {"name": "Mine"},
        {"time_zone": "Asia/Tokyo", "name": "Mine"},
    ),
    "/calendars/office/edit/": (
        "PUT /calendars/office",
        CALENDAR | {"country": "US", "subdivision": "TX", "closed": ["2027-03-02"]},
        {"closed": "1 Mar 2027\r\n5 Mar 2027"},
        {"country": "US", "subdivision": "TX", "closed": ["2027-03-02", "2027-03-05"]},
    ),
    "/tables/rates/edit/": (
        "PUT /tables/rates",
        TABLE | {"name": "Theirs"},
        {"name_2": "Mine"},
        {"name": "Theirs", "columns": [{"name": "Code", "type": "text"}, {"name": "Mine", "type": "number"}]},
    ),
    "/alerts/rules/{rule_id}/": (
        "PUT /alert-rules/{rule_id}",
        RULE | {"enabled": False},
        {"name": "Mine"},
        {"enabled": False, "name": "Mine"},
    ),
    "/integrations/FEED/labels/": (
        "PUT /integrations/FEED/labels",
        {"labels": ["Theirs"]},
        {"labels": "Mine"},
        {"labels": ["Mine", "Theirs"]},
    ),
    "/integrations/FEED/parameters/": (
        "PATCH /integrations/FEED/parameters",
        {"note": "Theirs", "amount": 7},
        {"parameters.note": "Mine"},
        {"note": "Mine", "amount": 7},
    ),
    "/integrations/FEED/design/yaml/": (
        "PUT /integrations/FEED",
        FLOW | {"name": "Theirs"},
        {"text": "name: Mine"},
        {"name": "Mine"},
    ),
}

# These come filled in, but with suggestions for something new or for an order, and never with what is stored.
EDIT_NOTHING = re.compile(
    r"/new/|/-/|/users/(invite|new-service-account)/|/applicants/"
    r"|/(clone|activate|deploy|submit|start|resume|backfill|resubmit|lock|hand-over|delete|restore|undo)/$"
)


@pytest.fixture
def world(api, engine, tmp_path):
    return World(api, engine, tmp_path)


@pytest.fixture
def bob(world):
    return Api(add_user("bob", Role.ADMINISTRATOR))


def address_of(route, world):
    route = re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", route)
    return route.format(**world.parts_of(route, re.findall(r"{(\w+)}", route)))


def send(api, method, path, body=None, if_match=None):
    headers = {"If-Match": if_match} if if_match else {}
    content = exactjson.encode(body) if body else b""
    return api.client.generic(method, f"/api/v1{path}", content, "application/json", headers=headers)


def values_in(response):
    """What a browser would send from the page's own form."""
    html = re.sub(r'<input type="radio"(?![^>]* checked)[^>]*>', "", response.text)
    return FormValues(html).values


@pytest.mark.slow
def test_every_form_that_comes_filled_in_says_what_it_was_opened_with(pages, world):
    filled, guarded = set(), set()
    for route in routes():
        response = pages.get(address_of(route, world))
        form = response.context.get("form") if response.status_code == 200 and response.context else None
        if isinstance(form, Form) and not form.is_bound and any(field.value() for field in form):
            filled.add(route)
            if 'name="opened_with"' in response.text:
                guarded.add(route)
    assert {route for route in filled - guarded if not EDIT_NOTHING.search(route)} == set()
    assert len(guarded) >= 9


def test_every_resource_that_can_be_read_and_changed_has_an_etag_and_honours_if_match(api, world):
    paths = the_api.get_openapi_schema(path_prefix="/")["paths"]
    changing = {
        route: methods
        for route, operations in paths.items()
        if "get" in operations and (methods := [each for each in ("put", "patch", "delete") if each in operations])
    }
    assert changing.keys() == RESOURCES.keys()
    for route, methods in changing.items():
        assert "ETag" in paths[route]["get"]["responses"][200]["headers"], route
        path, body = address_of(route, world), RESOURCES[route]
        old = send(api, "GET", path)["ETag"]
        saved = send(api, methods[0], path, body, old)
        assert saved.status_code == 200, (route, saved.text)
        assert old != saved["ETag"] == send(api, "GET", path)["ETag"], route
        for method in methods:
            assert 412 in paths[route][method]["responses"], route
            refused = send(api, method, path, body if method != "delete" else None, old)
            assert refused.status_code == 412, (route, method)
        assert send(api, "GET", path)["ETag"] == saved["ETag"], route


def test_if_match_is_read_as_http_spells_it(api):
    for path, body in [("/runtimes/new", {}), ("/calendars/new", CALENDAR), ("/connections/new", MAIL)]:
        assert send(api, "PUT", path, body, "*").status_code == 412
        tag = send(api, "PUT", path, body)["ETag"]
        for spelling in ("*", tag, f"W/{tag}", f'"other", {tag}', tag.strip('"')):
            assert send(api, "PUT", path, body, spelling).status_code == 200
        assert send(api, "DELETE", path, None, tag).status_code == 204
        assert send(api, "PUT", path, body, tag).json()["detail"] == "This has been deleted since it was read."


def test_a_stale_form_keeps_both_peoples_changes_and_is_checked_under_the_lock(api, pages, world, bob, monkeypatch):
    bob.put("/connections/mail?runtime=test", MAIL)
    is_valid, pending = Form.is_valid, []

    def valid_and_then_changed(form):
        valid = is_valid(form)
        while valid and pending:
            bob.call(*pending.pop())
        return valid

    monkeypatch.setattr(Form, "is_valid", valid_and_then_changed)
    for address, (call, theirs, mine, expected) in FORMS.items():
        address, (method, path) = address.format(**world.values), call.format(**world.values).split()
        typed = values_in(pages.get(address)) | mine
        pending.append((method, path, theirs))
        assert "changed at the same moment" in pages.post(address, typed, headers=HTMX).text, address
        stored = api.get(path)

        refused = pages.post(address, typed, headers=HTMX)
        assert "bob changed this" in refused.text, address
        assert api.get(path) == stored, address

        assert pages.post(address, values_in(refused), headers=HTMX).text == "", address
        assert {name: api.get(path)[name] for name in expected} == expected, address


def test_saving_again_at_once_after_a_race_overwrites_nothing(api, pages, monkeypatch):
    add_user("ben", Role.USER, Role.AUDITOR)
    typed, is_valid = values_in(pages.get("/users/ben/edit/")), Form.is_valid
    with monkeypatch.context() as patch:
        patch.setattr(Form, "is_valid", lambda form: is_valid(form) and api.patch("/users/ben", {"roles": ["Auditor"]}))
        raced = pages.post("/users/ben/edit/", typed, headers=HTMX)
    refused = pages.post("/users/ben/edit/", values_in(raced), headers=HTMX)
    assert "You changed this elsewhere" in refused.text
    assert "Removed: <q>ServiceUser</q>" in refused.text
    assert values_in(refused)["roles"] == ["Auditor"]


def test_a_change_that_saving_would_not_undo_stops_nobody(api, pages, world):
    for address, call, typed in [
        ("/users/ben/edit/", ("PATCH", "/users/ben", {"time_zone": "Asia/Tokyo"}), {"name": "Mine"}),
        ("/users/ben/edit/", ("PATCH", "/users/ben", {"name": "Ours"}), {"name": "Ours"}),
        ("/connections/web/", ("PUT", "/connections/web", api.get("/connections/web") | WEB), {"name": "Mine"}),
        (
            "/integrations/FEED/parameters/",
            ("PATCH", "/integrations/FEED/parameters", {"amount": 9}),
            {"parameters.note": "Mine"},
        ),
    ]:
        opened = values_in(pages.get(address))
        api.call(*call)
        assert pages.post(address, opened | typed, headers=HTMX).text == "", address


def test_two_new_secrets_conflict_and_neither_is_shown(api, pages):
    old = send(api, "PUT", "/connections/web", WEB)["ETag"]
    opened = values_in(pages.get(address := reverse("connection", args=["web"])))
    assert send(api, "PUT", "/connections/web", WEB | {"auth": {"kind": "bearer", "token": "th3irs"}})["ETag"] != old
    page = pages.post(address, opened | {"auth.token": "m1ne-only"}).text
    assert "You changed this too" in page
    assert "th3irs" not in page
    assert "m1ne-only" not in page


def test_another_kind_of_sign_in_chosen_meanwhile_brings_its_fields(api, pages):
    api.put("/connections/web", WEB)
    opened = values_in(pages.get("/connections/web/"))
    api.put("/connections/web", WEB | {"auth": {"kind": "basic", "username": "ops", "password": "p"}})
    pages.post("/connections/web/", values_in(pages.post("/connections/web/", opened | {"name": "Mine"})))
    stored = api.get("/connections/web")
    assert (stored["name"], stored["auth"]) == ("Mine", {"kind": "basic", "username": "ops"})


def test_of_several_changes_from_one_version_just_one_is_made(transactional_db):
    callers = [Api(add_user(f"user{number}", Role.ADMINISTRATOR)) for number in range(4)]
    tag, together = send(callers[0], "PUT", "/connections/mail", MAIL)["ETag"], Barrier(len(callers))

    def change(number):
        together.wait()
        try:
            return send(callers[number], "PUT", "/connections/mail", MAIL | {"port": 100 + number}, tag).status_code
        finally:
            connections.close_all()

    with ThreadPoolExecutor(len(callers)) as pool:
        assert sorted(pool.map(change, range(len(callers)))) == [200, 412, 412, 412]
