"""Calendar work follows the zone that a time came with, and a watermark never shifts unseen."""

from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pytest

from console.flows.dry_run import try_program
from console.flows.host import RunFacts
from console.flows.program import compile_flow
from tests.support.flows import FakeHost, flow_of, run

SYDNEY, NEW_YORK, BERLIN = "Australia/Sydney", "America/New_York", ZoneInfo("Europe/Berlin")
FIRST_OF_MARCH = datetime(2027, 2, 28, 21, tzinfo=UTC)  # 08:00 in Sydney
SINCE = [{"name": "since", "type": "datetime", "default": "2027-02-28T13:00:00Z"}]
CLOCK = '"YYYY-MM-DD HH:mm:ss"'


def host_in(zone, now=FIRST_OF_MARCH, **parameters):
    return FakeHost(run=RunFacts(1, 1, now, now, now, now, zone), parameters=parameters)


def mapped(expression, host=None, **row):
    steps = [{"id": "s", "type": "map", "from": "given", "fields": {"x": f"{{{{ {expression} }}}}"}}]
    return run(steps, host or host_in(SYDNEY), parameters=SINCE, given=[row or {"id": 1}])


def text(expression, host=None, **row):
    return mapped(f"({expression}) | text", host, **row).records("s")[0]["x"]


@pytest.mark.parametrize(
    ("expression", "right"),
    [
        ('(run.event_time | start_of("month") - months(1)) | format("MMMM")', "February"),
        ("(run.event_time - months(1)) | date_only", "2027-02-01"),
        ("[run.started_at.month, run.previous_success_time.day, run.previous_event_time.hour]", "[3,1,8]"),
        ("run.event_time", "2027-02-28T21:00:00Z"),
        ("[run.event_time]", '["2027-02-28T21:00:00Z"]'),
        ("run.event_time | format", "2027-03-01T08:00:00+11:00"),
        ('run.event_time | start_of("day") | format("YYYY-MM-DDTHH:mm:ssZ")', "2027-02-28T13:00:00Z"),
        ('(run.event_time + months(2)) | format("HH:mm")', "08:00"),
        ('("2027-05-01" | date - run.event_time | start_of("day")) | in_days', "61"),
        ("(run.event_time + days(61) - run.event_time) | in_hours", "1465"),
        ("run.event_time + days(61) - run.event_time > days(61)", "false"),
        ("params.since | date_only == run.event_time | date_only", "true"),
        ('run.event_time >= "2027-03-01" | date and run.event_time == "2027-03-01 08:00" | date', "true"),
    ],
)
def test_a_runs_own_times_are_in_the_schedules_zone(expression, right):
    assert text(expression) == right


def test_a_parameter_that_holds_a_bare_date_stays_that_date():
    midnight = datetime(2027, 3, 1, tzinfo=UTC)
    assert text("params.since | date_only", host_in(NEW_YORK, since=midnight)) == "2027-03-01"
    assert text("params.since | date_only", host_in(NEW_YORK, midnight, since=midnight)) == "2027-02-28"


def test_looking_back_within_a_repeated_hour():
    host = host_in(NEW_YORK, datetime(2027, 11, 7, 6, 30, tzinfo=UTC))
    assert text("[run.event_time - minutes(5), run.event_time | start_of('hour')]", host) == (
        '["2027-11-07T06:25:00Z","2027-11-07T06:00:00Z"]'
    )


def test_midnight_in_a_records_zone_is_that_day():
    expression = '[row.at | date_only, row.at.month, row.at == "2027-02-01" | date, row.at + months(1)]'
    assert text(expression, at=datetime(2027, 2, 1, tzinfo=BERLIN)) == '["2027-02-01",2,true,"2027-02-28T23:00:00Z"]'


@pytest.mark.parametrize(
    ("expression", "right"),
    [
        ("row.at | date", datetime(2027, 7, 1, 9)),
        ('row.at | date("YYYY-MM-DD HH:mm") + hours(1) + days(1)', datetime(2027, 7, 2, 10)),
        ('row.at | date | start_of("month")', datetime(2027, 7, 1)),
        ("row.at | date | date_only", date(2027, 7, 1)),
        ("row.at | date | format", "2027-07-01T09:00:00"),
        ('row.at | date(zone="Europe/Berlin") | text', "2027-07-01T07:00:00Z"),
        ("row.at | date == row.stored", True),
    ],
)
def test_a_time_with_no_zone_keeps_its_clock_reading(expression, right):
    ran = mapped(expression, at="2027-07-01 09:00", stored=datetime(2027, 7, 1, 9, tzinfo=BERLIN))
    assert ran.records("s") == [{"x": right}]


def test_times_keep_their_zones_when_they_are_spilled():
    times = [datetime(2027, 10, 31, 2, 30, tzinfo=zone, fold=zone is BERLIN) for zone in (None, UTC, BERLIN)]
    steps = [
        {"id": "s", "type": "map", "from": "given", "fields": {f"t{n}": f"{{{{ row.t[{n}] }}}}" for n in range(3)}}
    ]
    assert repr(list(run(steps, given=[{"t": times}] * 1001).records("s")[-1].values())) == repr(times)


def test_a_records_time_with_no_zone_is_not_guessed_beside_a_watermark():
    assert text("row.at | date > params.since", at="2027-03-02 09:00") == "true"
    assert "date(zone=run.time_zone)" in mapped("row.at | date > params.since", at="2027-02-28 20:00").failure.message
    assert text("row.at | date(zone=run.time_zone) > params.since", at="2027-02-28 20:00") == "false"


def test_a_watermark_that_is_taken_from_times_with_no_zone_stays_on_their_clock():
    steps = [
        {"id": "new", "type": "filter", "from": "given", "where": "row.at | date > params.since"},
        {"id": "keep", "type": "assign", "parameter": "since", "value": "{{ new.records | max('at') | date }}"},
    ]
    host, given = host_in(SYDNEY), [{"at": "2027-02-28 19:00"}, {"at": "2027-02-28 19:01"}]
    run(steps, host, parameters=SINCE, given=given[:1])
    assert run(steps, host, parameters=SINCE, given=given).records("new") == given[1:]


def handing_over(value):
    value = f"{{{{ {value} }}}}"
    sql, web = {"connection": "db", "sql": "select :x", "bind": {"x": value}}, {"type": "http", "connection": "api"}
    return [
        [{"type": "sql_query", **sql}],
        [{"type": "sql_execute", **sql}],
        [{**web, "query": {"since": value}}],
        [{**web, "path": f"/orders?since={value}"}],
        [{**web, "method": "POST", "body": {"filter": {"since": value}}}],
        [{"type": "assign", "parameter": "since", "value": value}],
        [{"type": "run_integration", "integration": "OTHER", "parameters": {"since": value}}],
        [
            {"type": "summarize", "from": "s0", "totals": {"n": "count"}},
            {"type": "map", "from": "s1", "fields": {"since": value}},
            {**web, "method": "POST", "from": "s2"},
        ],
    ]


def numbered(steps):
    return [{"id": f"s{number}", **step} for number, step in enumerate(steps, 1)]


@pytest.mark.parametrize("time", ["params.since", "(run.previous_success_time - minutes(5))"])
def test_a_time_of_day_that_is_handed_over_must_name_its_zone(time):
    for steps in handing_over(f"{time} | format({CLOCK})"):
        assert 'zone="UTC"' in run(numbered(steps), host_in(SYDNEY), parameters=SINCE, s0=[{"id": 1}]).failure.message


def test_try_says_so_of_a_step_that_it_passes_over():
    steps = numbered(handing_over(f"params.since | format({CLOCK})")[1])
    assert "Name its zone" in try_program(compile_flow(flow_of(steps, SINCE)), host_in(SYDNEY)).outcome.failure.message


def test_so_must_a_bound_that_text_is_compared_with():
    assert "Name its zone" in mapped(f"row.at > params.since | format({CLOCK})", at="2027-03-01").failure.message
    assert text('run.event_time | format("HH:mm") >= "08:00"') == "true"


@pytest.mark.parametrize(
    ("zone", "expression", "right"),
    [
        ("UTC", f"params.since | format({CLOCK})", "2027-02-28 13:00:00"),
        ("Etc/UTC", f"params.since | format({CLOCK})", "2027-02-28 13:00:00"),
        (SYDNEY, f'params.since | format({CLOCK}, zone="UTC")', "2027-02-28 13:00:00"),
        (SYDNEY, f"params.since | in_zone(run.time_zone) | format({CLOCK})", "2027-03-01 00:00:00"),
        (SYDNEY, 'params.since | format("YYYY-MM-DDTHH:mmZ")', "2027-02-28T13:00Z"),
        (SYDNEY, 'params.since | format("%H:%M%z")', "00:00+1100"),
        (SYDNEY, 'params.since | format("YYYY-MM-DD")', "2027-03-01"),
        (SYDNEY, f"given.first.bare | format({CLOCK})", "2027-07-01 09:00:00"),
        (SYDNEY, f"given.first.zoned | format({CLOCK})", None),
    ],
)
def test_what_may_be_handed_over(zone, expression, right):
    step = {
        "id": "s",
        "type": "run_integration",
        "integration": "OTHER",
        "parameters": {"x": f"{{{{ {expression} }}}}"},
    }
    given = [{"bare": datetime(2027, 7, 1, 9), "zoned": datetime(2027, 7, 1, 9, tzinfo=BERLIN)}]
    ran = run([step], host_in(zone), parameters=SINCE, given=given)
    assert ran.outcome.chained == [("OTHER", {"x": right})] if right else "Name its zone" in ran.failure.message
