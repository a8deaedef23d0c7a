"""Giving a parameter a value from its history."""

import re

import pytest

from console.accounts.models import User
from console.integrations.models import ParameterChange
from tests.support.clients import HTMX
from tests.support.feeds import Feed

NOON = "2026-12-30T12:00:00Z"


def changed(api, type, earlier, later):
    """The feed, and the address of the dialog that puts the earlier value back."""
    feed = Feed(api, parameters=[{"name": "it", "type": type, "default": later}])
    for value in (earlier, later):
        api.patch(f"{feed.path}/parameters", {"it": value})
    return feed, f"{feed.path}/parameters/?change={ParameterChange.objects.earliest('id').pk}"


def as_shown(response):
    """What a browser posts if nothing is typed."""
    inputs = [dict(re.findall(r'(\w+)="([^"]*)"', each)) for each in re.findall("<input[^>]*>", response.text)]
    return {each["name"]: each.get("value", "") for each in inputs}


@pytest.mark.parametrize(
    ("type", "earlier", "later"),
    [
        ("text", " Dear Ann,\n hello ", "later"),
        ("text", "", "later"),
        ("datetime", "2026-12-01T10:00:00.123456Z", NOON),
        ("datetime", "2026-10-25T01:30:00Z", NOON),  # the second half past two of that night in Berlin
        ("datetime", "9999-12-31T23:59:59Z", NOON),
    ],
)
def test_a_value_is_put_back_just_as_it_was(api, pages, type, earlier, later):
    User.objects.update(time_zone="Europe/Berlin")
    feed, address = changed(api, type, earlier, later)
    pages.post(address, as_shown(pages.get(address, headers=HTMX)), headers=HTMX)
    assert feed.get("parameters") == {"it": earlier}


@pytest.mark.parametrize("earlier", ["", "first"])
def test_a_change_since_the_dialog_was_opened_is_shown_before_it_is_undone(api, pages, earlier):
    feed, address = changed(api, "text", earlier, "later")
    opened = pages.get(address, headers=HTMX)
    api.patch(f"{feed.path}/parameters", {"it": "a colleague's"})
    warned = pages.post(address, as_shown(opened), headers=HTMX)
    assert (feed.get("parameters"), "Not saved yet" in warned.text) == ({"it": "a colleague's"}, True)
    pages.post(address, as_shown(warned), headers=HTMX)
    assert feed.get("parameters") == {"it": earlier}


@pytest.mark.parametrize("query", ["change=" + "9" * 5000, "change=1&runtime=test"], ids=["long", "not deployed"])
def test_a_change_that_is_not_there_is_said_to_be_gone(api, pages, query):
    Feed(api, code="FEED")
    api.put("/runtimes/test", {})
    response = pages.get(f"/integrations/FEED/parameters/?{query}")
    assert (response.status_code, "no longer in the history" in response.text) == (404, True)
