import pytest

from tests.recurrence.asking import refusal, shown, simple, times

WEEKDAYS = simple(days={"weekdays": ["MO", "TU", "WE", "TH", "FR"]}, at="06:00")


def once(at):
    return {"kind": "once", "at": at}


def test_its_own_time_holds_back_no_other_rule():
    found = times(WEEKDAYS, once("2027-01-06 22:00"), count=4)
    assert found == ["2027-01-05 06:00", "2027-01-06 06:00", "2027-01-06 22:00", "2027-01-07 06:00"]


@pytest.mark.parametrize(
    ("at", "time"),
    [
        ("2027-02-01", "2027-02-01 00:00"),
        ("2027-02-01T08:00Z", "2027-02-01 09:00"),
        ("2027-03-28 02:30", "2027-03-28 03:30"),
    ],
)
def test_it_is_read_on_the_schedules_clock(at, time):
    assert times(once(at), time_zone="Europe/Berlin") == [time]


@pytest.mark.parametrize(
    ("at", "ends", "cause"),
    [
        ("2027-02-01", {"from_": "2027-03-01"}, "before From"),
        ("2027-02-01", {"until": "2027-01-31"}, "after Until"),
        ("2026-02-01", {}, "has passed"),
        ("2300-02-01", {}, "The year must be"),
        ("2027-02-01T08:00Z", {"time_zone": "runtime"}, "Leave out the Z"),
    ],
)
def test_a_time_that_could_not_run_is_refused(at, ends, cause):
    field, message = refusal(once(at), **ends)
    assert field == "rules.0.at"
    assert cause in message


@pytest.mark.parametrize(
    ("ends", "ending"),
    [
        ({"from_": "2027-02-01"}, "at 06:00, from 1 February 2027"),
        ({"from_": "2027-02-01 22:00", "until": "2027-06-30"}, "from 1 February 2027 at 22:00 until 30 June 2027"),
    ],
)
def test_the_sentence_names_from(ends, ending):
    assert shown(WEEKDAYS, **ends).description.endswith(ending)
