from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from console.common.errors import Invalid
from console.pages.calendars import pasted_dates


def december(text):
    dates = pasted_dates.read(text, "closed").dates
    assert {(day.year, day.month) for day in dates} == {(2027, 12)}
    return [day.day for day in dates]


@pytest.mark.parametrize(
    "spelling",
    [
        *("2027-12-{}", "2027/12/{}", "202712{}", "2027-12-{} 00:00:00", "2027-12-{}T00:00:00Z", "2027-Dec-{}"),
        *("{}/12/2027", "12/{}/2027", "12/{}/27", "12/{}/2027 12:00 AM", "{}.12.2027", "{}. 12. 2027"),
        *("{} Dec 2027", "{}-Dec-27", "{}DEC2027", "{}th of december 2027", "Dec. {}, 2027", "December {},2027"),
        *("Friday, {} December 2027", "{}\u00a0Dec\u00a02027"),
    ],
)
@pytest.mark.parametrize(
    ("layout", "days"),
    [
        ("{}\r\n\r\n{}\r\n", [24, 27]),
        ("{}, {}", [24, 27]),
        ("{};{};", [24, 27]),
        ("{} Christmas Eve, {} Bridge day", [24, 27]),
        ("\ufeffClosed days 2027\n\nDate\tReason\n{}\tChristmas Eve\n\t\n{}\tBridge day 2", [24, 27]),
        ('No,Reason,Date\n1,"Eve, 1/2 day","{}"\n2,Back to back,"{}"', [24, 27]),
        ("{} to {}", [24, 25, 26, 27]),
        ("Shutdown: {} \u2013 {}", [24, 25, 26, 27]),
        ("# Exported 2027-01-05\nTo,From\n{1},{0}", [24, 25, 26, 27]),
        ("between {} and {}", [24, 25, 26, 27]),
        ("Reason\tstart_date\tend_date\nShutdown\t{}\t{}", [24, 25, 26, 27]),
    ],
)
def test_every_spelling_is_read_in_every_layout(spelling, layout, days):
    assert december(layout.format(spelling.format(24), spelling.format(27))) == days


@pytest.mark.parametrize(
    "text",
    [
        *("24-26 Dec 2027", "24 Dec to 26 Dec 2027", "Dec 24\u201326, 2027", "December 24 - December 26, 2027"),
        *("2027-12-24..2027-12-26", "24.12.2027-26.12.2027", "24 Dec 2027 (Fri) until 26 Dec 2027 (Sun)"),
        *("24 Dec 27 to 26 Dec 27", "24 Dec 27 - 26 Dec 27", "2027-12-24\t2027-12-25\t2027-12-26"),
    ],
)
def test_ranges_as_people_shorten_them(text):
    assert december(text) == [24, 25, 26]


def test_a_label_may_repeat_its_date():
    assert pasted_dates.read("4th of July\t2027-07-04\n1 May, 2027-05-01", "").dates == [
        date(2027, 5, 1),
        date(2027, 7, 4),
    ]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("01/02/2027", "“01/02/2027” could be 02 January 2027 or 01 February 2027"),
        ("24/12/27", "could start or end with its year"),
        ("31 Feb 2027", "is not a date"),
        ("2027-13-01", "is not a date"),
        ("24 Dec", "“24 Dec” is not a whole date"),
        ("24 Dez 2027", "“24 Dez 2027” is not a whole date"),
        ("24 Dec 207", "“24 Dec 207” is not a whole date"),
        ("24 Dec 2027, 31/12", "“31/12” is not a whole date"),
        ("24.12.-31.12.2027", "not a whole date"),
        ("24, 27 Dec 2027", "not whole"),
        ("24 and 27 Dec 2027", "not whole"),
        ("24 Dec 2027 to", "not whole"),
        ("until 31 Dec 2027", "not whole"),
        ("46745", "format the column as dates"),
        ("Bridge day 2 - 24 Dec 2027", "not whole"),
        ("24 Dec 9027", "must be from"),
        ("31 Dec 2027 to 24 Dec 2027", "ends before it starts"),
        ("24 Dec 2027\t31 Dec 2027", "two days or a range"),
        ("Shutdown,24 Dec 2027,31 Dec 2027", "two days or a range"),
        ("24 Dec 2027 bis 31 Dec 2027", "two days or a range"),
        ("1 Jan 2027 to 1 Jan 2127", "more than 10,000 dates"),
    ],
)
@pytest.mark.parametrize("above", ["", "2027-01-04"])
def test_what_is_not_certain_is_refused_by_line(above, line, cause):
    with pytest.raises(Invalid) as refusal:
        pasted_dates.read(f"{above}\n{line}\n2027-01-05", "closed")
    [(field, message)] = refusal.value.problems
    assert (field, message[:8]) == ("closed", "Line 2: ")
    assert cause in message


@pytest.mark.parametrize("text", ["Christmas Eve", "2027-12-24\tChristmas Eve\n\tNew Year's Eve"])
def test_a_label_without_its_date_is_refused(text):
    with pytest.raises(Invalid, match="Eve” holds no date"):
        pasted_dates.read(text, "closed")


@given(st.sets(st.dates(date(2027, 12, 1), date(2028, 3, 5))).map(sorted))
def test_the_editor_reads_back_what_it_shows(dates):
    assert pasted_dates.read("\n".join(map(str, pasted_dates.spans_of(dates))), "closed").dates == dates
