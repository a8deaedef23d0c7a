from datetime import UTC, datetime

import pytest

from console.common import yamlfiles
from console.common.errors import Invalid, TooLarge
from console.common.times import parse_instant, zone_named


@pytest.mark.parametrize(
    "text",
    [
        "2027-01-31T17:00:00Z",
        "2027-01-31 18:00",
        " 2027/01/31 18:00 ",
        "31.01.2027 18:00",
        "31/01/2027 18:00",
        "1/31/2027 6:00 PM",
        "31 jan 2027, 6pm",
        "31 Jan 2027, 17:00:00 UTC",
        "2027-01-31 19:00 UTC+2",
    ],
)
def test_a_time_is_read_however_it_is_spelt(text):
    assert parse_instant(text, zone_named("Europe/Berlin")) == datetime(2027, 1, 31, 17, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("01/02/2027", "could be 02 January 2027 or 01 February 2027"),
        ("March 2027", "needs a year, a month and a day"),
        ("2027-01-31 18:00 CST", "not a date"),
        ("2027-02-30", "not a date"),
        ("soon", "not a date"),
    ],
)
def test_a_time_is_never_guessed(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_instant(text, UTC)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_yaml_scalars_stay_text(encoding):
    content = "code: 0123\r\nat: 17:30\r\ncountry: no\r\nempty:\r\nquoted: 'null'\r\n".encode(encoding)
    assert yamlfiles.load(content) == {"code": "0123", "at": "17:30", "country": "no", "empty": None, "quoted": "null"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"a: 1\na: 2", "line 2: “a” is given twice"),
        (b"a: {{ row.id }}", "put quotes around"),
        (b"a: &x [1]\nb: *x", "needs quotes"),
        (b"a: " + b"[" * 500, "nested"),
        (b"\x89PNG\x00", "not text"),
        (b"a:\n\t- b", "line 2: indent with spaces"),
        (b"", "no named fields"),
        (b"#" * 1_000_001, "larger than 1 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_yaml_file_is_refused_with_its_cause(content, cause):
    with pytest.raises((Invalid, TooLarge), match=cause):
        yamlfiles.load(content)


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/New_York"])
def test_a_day_at_either_end_of_time_is_refused_in_any_zone(api, pages, zone):
    api.patch("/users/ada", {"time_zone": zone})
    for day in ("9999-12-31", "9999-12-31T23:59:59Z", "0001-01-01T00:00:00Z"):
        assert "Choose a day from" in pages.get("/reports/roles/", {"on": day}).text
    assert "Choose a day from" in api.get("/reports/roles?on=9999-12-31", status=422)["detail"]
