"""A format is understood whole or refused, and no part of a time's text is ignored or guessed."""

from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pytest

from console.flows.checks.survey import problems
from console.flows.errors import RecordError
from console.flows.program import compile_stored
from console.flows.records.values import as_text
from tests.flows.test_expressions import value
from tests.support.flows import FakeHost, flow_of

TIME = datetime(2027, 1, 5, 15, 4, 5, 678900, ZoneInfo("Europe/Berlin"))


def saying(expression):
    return [{"id": "s", "type": "message", "text": f"{{{{ {expression} }}}}"}]


def refusal(expression):
    [problem] = problems({"name": "Test", "steps": saying(expression)})
    return problem.message


@pytest.mark.parametrize(
    ("format", "right"),
    [
        # Excel
        ("yyyy-MM-dd hh:mm:ss", "2027-01-05 15:04:05"),
        ("M/D/YYYY", "1/5/2027"),
        ("m/d/yy h:mm AM/PM", "1/5/27 3:04 PM"),
        ("dd/mm/yyyy hh:mm", "05/01/2027 15:04"),
        ("yyyymmddhhmmss", "20270105150405"),
        ("YYYYMMDD_HHMMSS", "20270105_150405"),
        ("dddd, mmmm d, yyyy", "Tuesday, January 5, 2027"),
        ("DDD DD MMM", "Tue 05 Jan"),
        ("mm:ss.00", "04:05.67"),
        ('yyyy"年"m"月"d\\日', "2027年1月5日"),
        # Java
        ("yyyy-MM-dd'T'HH:mm:ss.SSSXXX", "2027-01-05T15:04:05.678+01:00"),
        ("EEE, d MMM uuuu hh:mm a z", "Tue, 5 Jan 2027 03:04 PM CET"),
        ("h 'o''clock'", "15 o'clock"),
        ("h:mma", "3:04PM"),
        ("yyyyDDD", "2027005"),
        # Oracle
        ("DD-MON-YYYY HH24:MI:SS", "05-JAN-2027 15:04:05"),
        ("dd-mon-rr hh12:mi:ss.ff3 am", "05-jan-27 03:04:05.678 pm"),
        ('YYYY-MM-DD"T"HH24:MI:SS.FF TZH:TZM', "2027-01-05T15:04:05.678900 +01:00"),
        ("Day, DD Month YYYY HH:MI P.M.", "Tuesday, 05 January 2027 03:04 P.M."),
        ("YYYYMMDDHH24MISS", "20270105150405"),
        ("IYYY-'W'IW", "2027-W01"),
        # strftime
        ("%-d %b %Y, %I:%M %p %:z, 100%%", "5 Jan 2027, 03:04 PM +01:00, 100%"),
        ("week %V of %G", "week 01 of 2027"),
        # A zone in the format's own text is the zone that the time is written in.
        ("YYYY-MM-DDTHH:mm:ssZ", "2027-01-05T14:04:05Z"),
        ("yyyy-MM-dd'T'HH:mm:ss'Z'", "2027-01-05T14:04:05Z"),
        ("%Y%m%dT%H%M%SZ", "20270105T140405Z"),
        ("%a, %d %b %Y %H:%M:%S GMT", "Tue, 05 Jan 2027 14:04:05 GMT"),
        ("YYYY-MM-DDTHH:mm:ss+00:00", "2027-01-05T14:04:05+00:00"),
    ],
)
def test_writing(format, right):
    assert value("row.time | format(row.format)", time=TIME, format=format) == right


@pytest.mark.parametrize(
    "format",
    [
        *("YYYY-QQ", "YYY", "YYYYY", "Do MMM", "TT.MM.JJJJ", "ДД.MM.YYYY", "kk:mm", "HHhmm", "[h]:mm", "MMMMM", "ww"),
        *("[$-409]d/m/yy", "DDD/MM", "FMDD", "HH24:MI AM", "SSSSS", "DD 'days", "Report YYYY", "", "--"),
        *("%Y-%M-%d", "%H:%m", "%Y-MM-DD", "%Q", "%d %"),
    ],
)
def test_a_format_that_is_not_understood_is_refused_when_it_is_saved(format):
    assert "format" in refusal(f'run.event_time | format("{format}")')


def test_a_stored_version_writes_its_plain_words_and_fails_on_letters_that_would_be_wrong():
    def outcome(format):
        return compile_stored(flow_of(saying(f'run.event_time | format("{format}")'))).run(FakeHost())

    assert outcome("orders_YYYYMMDD.csv").steps[0].detail == "orders_20270131.csv"
    assert "“QQ” in a time's format" in outcome("YYYY-QQ").failure.detail


@pytest.mark.parametrize(
    ("text", "arguments", "right"),
    [
        ("1/2/2027", '"DD/MM/YYYY"', "2027-02-01"),
        ("1/2/2027  3:04 pm", '"M/D/YYYY h:mm AM/PM"', "2027-01-02T15:04:00"),
        ("01/02/2027 12:30 AM", '"%m/%d/%Y %H:%M %p"', "2027-01-02T00:30:00"),
        ("15-jan-2027 15:04:05.25", '"DD-MON-YYYY HH24:MI:SS.FF"', "2027-01-15T15:04:05.250000"),
        ("2027-07-01T09:00:00Z", '"YYYY-MM-DDTHH:mm:ssZ", zone="Asia/Tokyo"', "2027-07-01T09:00:00Z"),
        ("2027-07-01 09:00 +0200", '"yyyy-MM-dd HH:mm XX"', "2027-07-01T07:00:00Z"),
        ("2027-07-01 09:00 UTC", '"%Y-%m-%d %H:%M %Z", zone="Asia/Tokyo"', "2027-07-01T09:00:00Z"),
        ("Thu 30 Sept 2027", '"EEE d MMM yyyy"', "2027-09-30"),
        ("2027032", '"YYYYDDD"', "2027-02-01"),
        ("2027-W05-3", '"%G-W%V-%u"', "2027-02-03"),
        ("03/2027", '"MM/YYYY"', "2027-03-01"),
        ("16-07-65", '"DD-MM-YY", century=1900', "1965-07-16"),
        ("16-07-65", '"DD-MM-YY", century=2000', "2065-07-16"),
        ("16-07-49", '"DD-MM-RR", century=1950', "2049-07-16"),
        ("2027-01-31+01:00", "", "2027-01-30T23:00:00Z"),
        ("Sun Jan 31 10:00:00 2027", "", "2027-01-31T10:00:00"),
        ("Sun, 31 Jan 2027 10:00:00 +0100", "", "2027-01-31T09:00:00Z"),
        ("January 31st, 2027", "", "2027-01-31"),
        ("31.01.2027 00:00", "", "2027-01-31T00:00:00"),
        ("20270131123045", "", "2027-01-31T12:30:45"),
    ],
)
def test_reading(text, arguments, right):
    assert as_text(value(f"row.text | date({arguments})", text=text)) == right


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        ("2027111", '"YYYYMMDD"'),
        ("16/07/65", '"DD/MM/YYYY"'),
        ("16/07/2027 10:00", '"DD/MM/YYYY"'),
        ("Mon 31 Jan 2027", '"%a %d %b %Y"'),
        ("2027-01-31 15:00 AM", '"YYYY-MM-DD HH:mm a"'),
        ("2027-01-31 15:00 CST", '"%Y-%m-%d %H:%M %Z"'),
        ("2027366", '"%Y%j"'),
        *[
            (text, "")
            for text in (
                *("16-07-65 0930", "31/12/65 10:00 +0100", "31 Jan 0027", "270131", "Mon 31 Jan 2027", "2027-W05"),
                *("2027-01-31 10.30", "2027-01-31T10:30.5", "31 Jan 2027 10:00 11:00", "1-5 Jan 2027"),
                "2027-01-31 10:00 CET+1",
            )
        ],
    ],
)
def test_text_that_would_be_read_in_part_or_by_a_guess_is_a_bad_record(text, arguments):
    with pytest.raises(RecordError, match="not a date"):
        value(f"row.text | date({arguments})", text=text)


@pytest.mark.parametrize(
    ("conversion", "cause"),
    [
        ('date("DD-MM-YY")', "century=1900"),
        ('is_date("%d%m%y")', "century=1900"),
        ('date("DD-MON-RR", zone=run.time_zone)', "century=1900"),
        ('date("DD-MM-YY", century=19)', "such as 1900"),
        ('date("DD/MM")', "needs a year"),
        ('date("DD/YYYY")', "needs the month"),
        ('date("%Y-%m-%d %I:%M")', "needs AM/PM"),
        ('date("YYYY-MM-DD MM")', "month twice"),
        ('date("%-m%-d%Y")', "all their digits"),
    ],
)
def test_a_format_that_would_need_a_guess_is_refused_when_it_is_saved(conversion, cause):
    assert cause in refusal(f'"16-07-65" | {conversion}')


def test_a_stored_version_does_not_guess_the_century():
    outcome = compile_stored(flow_of(saying('"16-07-65" | date("DD-MM-YY")'))).run(FakeHost())
    assert "century" in outcome.failure.message


def test_a_column_that_is_read_at_once_has_a_zone_only_if_its_text_has():
    assert value("row.t | date", t="2027-07-01 09:00:00") == datetime(2027, 7, 1, 9)
    assert value("row.t | date", t="2027-07-01T09:00:00Z") == datetime(2027, 7, 1, 9, tzinfo=UTC)
    assert value("row.t | date('YYYYMMDD')", t="20270701") == date(2027, 7, 1)
