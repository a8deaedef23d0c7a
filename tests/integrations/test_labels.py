import pytest

from console.accounts.roles import Role
from tests.support.clients import HTMX, Api, add_user
from tests.support.feeds import Feed, ical


def label(api, code, *labels, **expected):
    return api.put(f"/integrations/{code}/labels", {"labels": labels}, **expected)


def test_any_letter_case_is_the_same_label(api):
    Feed(api, code="A"), Feed(api, code="B")
    assert label(api, "A", "Zürich  HR", "Payroll", "PAYROLL") == {"labels": ["Payroll", "Zürich HR"]}
    assert label(api, "B", " ZÜRICH hr") == {"labels": ["Zürich HR"]}
    assert api.get("/labels")["items"] == [
        {"name": "Payroll", "integrations": 1},
        {"name": "Zürich HR", "integrations": 2},
    ]
    assert label(api, "A", "payRoll") == {"labels": ["payRoll"]}, "its only user can respell it"
    label(api, "A")
    assert [each["name"] for each in api.get("/labels")["items"]] == ["Zürich HR"]


def test_labels_are_audited_and_are_no_part_of_the_file(api):
    feed = Feed(api)
    draft = api.get(feed.path)
    label(api, "FEED", "Payroll")
    entry = api.get("/audit")["items"][0]
    assert (entry["action"], entry["changes"]) == (
        "integration.label",
        {"labels": {"before": [], "after": ["Payroll"]}},
    )
    assert api.get(feed.path) == draft
    api.put(feed.path, draft | {"name": "Renamed"})
    assert feed.get("labels") == {"labels": ["Payroll"]}
    label(Api(add_user("ben", Role.USER)), "FEED", "Mine", status=403)


@pytest.mark.parametrize("labels", [[""], ["\x1f"], ["a,b"], ["x" * 41], [str(n) for n in range(21)]])
def test_a_bad_label_is_refused(api, labels):
    Feed(api)
    assert label(api, "FEED", *labels, status=422)["errors"][0]["field"].startswith("labels")


def test_a_label_narrows_every_list(engine, api, pages):
    for code in ("WAGES", "STOCK"):
        feed = Feed(api, code=code)
        feed.start(ical("FREQ=DAILY;BYHOUR=9"))
        feed.submit()
    pages.post("/integrations/WAGES/labels/", {"labels": "R&D; <Pay>,"}, headers=HTMX)
    assert [(row["code"], row["labels"]) for row in api.get("/integrations?label=r%26d")["items"]] == [
        ("WAGES", ["<Pay>", "R&D"])
    ]
    for path in ("/runs", "/future-runs"):
        assert {row["integration"] for row in api.get(f"{path}?label=r%26d")["items"]} == {"WAGES"}
        assert api.get(f"{path}?label=other")["items"] == []
    for path in ("/integrations/", "/runs/", "/future-runs/", "/future-runs/calendar/"):
        text = pages.get(path, {"label": "r&d"}).text
        results = text.partition('id="results"')[2]
        assert ("Wages" in results, "Stock" in results, "<Pay>" in text) == (True, False, False), path
        assert '<option value="r&amp;d" selected>R&amp;D</option>' in text
