from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from console.accounts.roles import Role
from console.audit.models import Entry
from runs.dashboard import attention
from runs.operations.connections import editing
from tests.support.clients import add_user, signed_in
from tests.support.feeds import HELLO, Feed
from tests.support.gnupg import gpg, key_ending_in  # noqa: F401


def add(days):
    key = key_ending_in(days).extract_certificate()
    editing.save("bank", {"type": "pgp", "name": "Bank", "public_key": str(key)}, by=None)
    return key


@pytest.mark.slow
def test_our_key_pair_is_made_once_and_only_its_public_half_is_shown(pages, api, gpg):  # noqa: F811
    theirs = add(400)
    assert "Make our key pair" in pages.get("/connections/bank/").text
    assert pages.get("/connections/bank/public-key/").status_code == 404
    pages.post("/connections/bank/key-pair/", {"owner": "Acme <made@example.com>"})

    page, keys = pages.get("/connections/bank/").text, api.get("/connections/bank/keys")["items"]
    assert [key["ours"] for key in keys] == [False, True]
    assert keys[0]["fingerprint"].replace(" ", "").lower() == theirs.fingerprint
    assert all(key["fingerprint"] in page for key in keys)
    assert "PRIVATE KEY" not in page + str(keys) + str(list(Entry.objects.values()))
    assert "private_key" in str(Entry.objects.filter(action="connection.change").values().get())
    api.post("/connections/bank/keys", {"owner": "Again"}, status=409)

    gpg("--import", input=pages.get("/connections/bank/public-key/").content)
    assert gpg.send(b"id\n", to="made@example.com")


@pytest.mark.django_db
def test_the_dashboard_warns_30_days_before_a_key_expires():
    add(31)
    assert not attention.current().groups
    with time_machine.travel(timezone.now() + timedelta(days=2)):
        [soon] = attention.current().groups[0].concerns
    with time_machine.travel(timezone.now() + timedelta(days=32)):
        [past] = attention.current().groups[0].concerns
    assert soon.text.startswith("Their key expires on")
    assert past.text.startswith("Their key expired on")
    assert soon.id != past.id
    assert soon.url == "/connections/bank/"


def test_only_an_administrator_is_led_to_the_connection(pages, api):
    Feed(api, HELLO)
    add(10)
    assert 'href="/connections/bank/"' in pages.get("/").text
    page = signed_in(add_user("ben", Role.USER)).get("/").text
    assert "Their key expires on" in page
    assert "/connections/bank/" not in page
