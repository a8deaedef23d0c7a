"""People read a field's name in words, and programs get its path."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from console.common.field_paths import path_in_words
from tests.support.clients import HTMX
from tests.support.feeds import Feed


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("from", "From"),
        ("on_closed_day", "On closed day"),
        ("rules.0.expression", "Rule 1, Expression"),
        ("rules.1.at.2", "Rule 2, At, item 3"),
        ("steps.2.then.0.sql", "Step 3, Then, Step 1, SQL"),
        ("steps.0.fields.first_name", "Step 1, Field “first_name”"),
        ("steps.1.from", "Step 2, Records"),
        ("steps.1.in", "Step 2, Look in"),
        ("parameters.lastRun", "Parameter “lastRun”"),
        ("parameters.0.default", "Parameter 1, Default"),
        ("0", "0"),
    ],
)
def test_a_path_is_put_in_words(path, words):
    assert path_in_words(path) == words


def test_a_dialog_has_the_words_and_the_api_the_path(api, pages):
    feed = Feed(api)
    file = SimpleUploadedFile("s.yaml", b"from: soon\nrules: [{kind: ical, expression: FREQ=NEVER}]")
    dialog = pages.post(f"{feed.path}/schedule/import/", {"file": file}, headers=HTMX).text
    assert "Rule 1, Expression: " in dialog
    assert "From: " in dialog
    assert "rules.0" not in dialog
    refused = api.put(f"{feed.path}/schedule", {"rules": [{"kind": "ical", "expression": "FREQ=NEVER"}]}, status=422)
    assert refused["detail"].startswith("rules.0.expression: ")
    assert refused["errors"][0]["field"] == "rules.0.expression"


def test_a_message_outside_any_form_has_the_words_too(pages):
    assert pages.get("/alerts/?rule=x", headers=HTMX).text == "Rule: This must be a whole number."
