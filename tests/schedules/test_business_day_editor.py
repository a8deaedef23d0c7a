import pytest

from tests.schedules.editor import Controls, Editor, words_of
from tests.support.feeds import Feed

pytestmark = pytest.mark.usefixtures("feed")


def daily(hour, **fields):
    return {"rules": [{"kind": "cron", "expression": f"0 {hour} * * *"}], **fields}


@pytest.fixture
def load(api, engine, tmp_path):
    api.put("/connections/bank", {"type": "folder", "path": str(tmp_path)})
    load = Feed(api, code="LOAD")
    load.start(daily(20))
    return load


def add(editor, kind, **values):
    controls = Controls(editor.post("add-dependency", kind=kind).text).values
    [key] = controls.pop("wait")
    editor.values |= controls | {"wait": [*editor.values.get("wait", []), key]}
    return editor.fill(**{f"wait-{key}-{name}": value for name, value in values.items()})


def test_everything_is_picked_and_the_sentence_says_it(pages, feed, load):
    feed.schedule(daily(22))
    editor = add(Editor(pages), "integration", integration="LOAD", match="same_day")
    add(editor, "file", connection="bank", pattern="statement-", date="YYYYMMDD", ending=".csv")
    editor.fill(give_up_after_minutes="360", deadline_kind="at", deadline_at="07:00", day_starts_at="06:00")
    preview = words_of(editor.post("preview"))
    assert (
        "; waits up to 6 hours for “Load” (same day) and “statement-[business date].csv” on “bank”; "
        "must finish by 07:00; the day starts at 06:00"
    ) in preview
    assert "Waits for Load, due Mon 4 Jan 20:00 Deadline Tue 5 Jan 07:00" in preview
    editor.save()
    saved = feed.get("schedule")
    assert saved["wait_for"] == [
        {"integration": "LOAD", "match": "same_day"},
        {"connection": "bank", "pattern": 'statement-{{ run.business_date | format("YYYYMMDD") }}.csv'},
    ]
    assert (saved["give_up_after_minutes"], saved["deadline"], saved["day_starts_at"]) == (
        360,
        {"at": "07:00"},
        "06:00",
    )
    [change, *_] = feed.get("schedule/history")["items"]
    assert {"Waits for", "Gives up after", "Deadline", "The day starts at"} < {
        line["label"] for line in change["lines"]
    }


@pytest.mark.parametrize("pattern", ["s-{{run.business_date}}.csv", "*.csv", "{{ run.business_date - days(1) }}.csv"])
def test_what_was_not_touched_is_saved_as_it_was(pages, feed, load, pattern):
    wait_for = [{"connection": "bank", "pattern": pattern}, {"integration": "LOAD"}]
    before = feed.schedule(daily(22, wait_for=wait_for, give_up_after_minutes=77, deadline={"after_minutes": 7}))
    Editor(pages).save()
    assert feed.get("schedule") == before


def test_all_of_it_can_be_taken_away(pages, feed, load):
    plain = feed.schedule(daily(22))
    feed.schedule(daily(22, wait_for=[{"integration": "LOAD"}], give_up_after_minutes=60, deadline={"at": "07:00"}))
    Editor(pages).fill(wait=[], deadline_kind="none").save()
    assert feed.get("schedule") == plain


def test_each_blank_is_named_once_beside_its_field(pages, feed, load):
    feed.schedule(daily(22))
    editor = add(add(Editor(pages), "integration"), "file").fill(deadline_kind="at", deadline_at="")
    assert editor.faults() == {
        "integration": "Choose an integration.",
        "connection": "Choose a connection.",
        "deadline_at": "Enter a time.",
    }


def test_saving_warns_when_latest_takes_an_earlier_days_run(pages, feed, load):
    early = daily(9, wait_for=[{"integration": "LOAD"}])
    [warning] = feed.schedule(early)["warnings"]
    assert warning.startswith("The run due Tue 5 Jan at 09:00 would go by the run of Load from Mon 4 Jan, because")
    assert warning in words_of(Editor(pages).post("save"))
    assert "warnings" not in feed.schedule(early | {"wait_for": [{"integration": "LOAD", "match": "same_day"}]})
    assert "warnings" not in feed.schedule(early | daily(21))
    assert "warnings" not in feed.schedule(early | {"day_starts_at": "10:00"})


def test_future_runs_show_their_pairs(pages, feed, load):
    load.schedule({"rules": [{"kind": "cron", "expression": "0 20,23 * * MON"}]})
    feed.start(daily(22, wait_for=[{"integration": "LOAD", "match": "same_day"}], deadline={"after_minutes": 90}))
    monday, tuesday = feed.get("future-runs?limit=2")["items"]
    assert (monday["business_date"], monday["deadline_at"]) == ("2027-01-04", "2027-01-04T23:30:00Z")
    assert [(pair["due_at"], pair["times"]) for pair in monday["pairs"] + tuesday["pairs"]] == [
        ("2027-01-04T20:00:00Z", 2),
        (None, 0),
    ]
    words = words_of(pages.get("/integrations/FEED/schedule/"))
    assert "Waits for Load, 2 runs due Mon 4 Jan 20:00 to 23:00" in words
    assert "Goes on without Load, which is not due" in words
