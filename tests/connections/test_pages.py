import pytest
from django.urls import reverse

from console.accounts.roles import Role
from console.connections import store
from console.connectors.registry import all_types
from runs.operations.connections import editing
from tests.connections.test_api import used_by
from tests.support.clients import add_user, signed_in

ADD = "/connections/-/new/gadget/"
TYPED = {"name": "My gadget", "host": "one.example", "auth.kind": "key", "auth.in": "query", "auth.value": "s3cret"}


def test_a_connection_is_added_tested_and_edited(pages, gadget):
    typed = TYPED | {"certificate": "a\r\nb", "headers": "X-One: 1:2\r\n\r\n", "roles": ["ServiceUser"]}
    page = pages.post(ADD, typed | {"test": ""}, follow=True).text
    assert "The test passed." in page
    assert "s3cret" not in page

    pages.post("/connections/my_gadget/", typed | {"auth.value": "", "certificate": "", "port": "23"})
    saved = store.named("my_gadget").configured()
    assert (saved.port, saved.verify, saved.headers) == (23, False, {"X-One": "1:2"})
    assert saved.fingerprint == "print of one.example"
    assert (saved.auth.value.get_secret_value(), saved.certificate.get_secret_value()) == ("s3cret", "a\nb")

    pages.post("/connections/my_gadget/", typed | {"certificate": "", "remove-certificate": "on"})
    assert not store.named("my_gadget").configured().certificate


def test_a_fault_stands_beside_its_field_and_no_secret_comes_back(pages, gadget):
    reply = pages.post(ADD, TYPED | {"host": "", "certificate": "s3cret"})
    assert reply.context["form"].errors == {"host": ["This is required."]}
    assert "s3cret" not in reply.text
    reply = pages.post("/connections/-/new/database/", {"name": "ERP", "url": "mysql://u:s3cret@h:port/d"})
    assert "mysql://u@h:port/d" in reply.text
    assert "s3cret" not in reply.text


def test_adding_never_replaces(pages, gadget):
    pages.post(ADD, TYPED)
    assert "already a connection with the code “my_gadget”" in pages.post(ADD, TYPED | {"code": "MY_gadget"}).text
    pages.post(ADD, TYPED | {"host": "two.example"})
    assert [store.named(code).settings["host"] for code in ("my_gadget", "my_gadget_2")] == [
        "one.example",
        "two.example",
    ]


def test_choosing_a_kind_shows_its_fields_and_saves_nothing(pages, gadget):
    assert "auth.value" not in pages.get(ADD).text
    page = pages.post(ADD, {"auth.kind": "key", "redraw": "auth.kind"}).text
    assert '<option value="header" selected>' in page
    assert "errorlist" not in page
    assert "No connections yet" in pages.get("/connections/").text


@pytest.mark.parametrize("name", all_types())
def test_every_type_has_a_form_with_its_presets(pages, name):
    assert f"/{name}/" in pages.get(reverse("connection-types")).text
    for preset in ["", *all_types()[name].presets]:
        assert "Save and test" in pages.get(reverse("connection-add", args=[name]), {"preset": preset}).text


def test_the_list_is_searched_and_one_is_tested_and_deleted(pages, gadget):
    editing.save("g", gadget | {"host": "down.example"}, by=None)
    assert "A gadget" in pages.get("/connections/?q=GADG").text
    assert "No connection matches" in pages.get("/connections/?q=zz").text
    assert "The test failed." in pages.post("/connections/g/test/").text
    assert "Deleted A gadget." in pages.post("/connections/g/delete/", follow=True).text


def test_one_in_use_shows_by_what_and_is_not_deleted(pages, gadget):
    editing.save("g", gadget, by=None)
    used_by("PAY", "Payroll", active=True)
    assert '<a href="/integrations/PAY/">Payroll</a>' in pages.get("/connections/g/").text
    assert "First deactivate “Payroll”" in pages.post("/connections/g/delete/").text


def test_only_administrators_see_the_pages(gadget):
    editing.save("g", gadget | {"granted_to": {"roles": [Role.DEVELOPER]}}, by=None)
    builder = signed_in(add_user("bo", Role.DEVELOPER))
    for path in ["", "-/new/", "-/new/gadget/", "g/", "g/test/", "g/delete/"]:
        assert builder.post(f"/connections/{path}").status_code == 403


def test_choices_are_in_words_and_rare_settings_are_folded_away_until_they_matter(pages):
    address, typed = reverse("connection-add", args=["smtp"]), {"name": "Mail", "security": "tls", "timeout": "60"}
    page = pages.get(address).text
    assert '<option value="tls">SSL/TLS</option>' in page
    assert 'name="timeout"' in page.partition('<details class="more-options">')[2]
    assert '<details class="more-options">' in pages.post(address, typed).text
    assert '<details class="more-options" open>' in pages.post(address, typed | {"timeout": "5"}).text
