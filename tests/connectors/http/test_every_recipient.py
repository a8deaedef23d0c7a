from unittest.mock import Mock

import pytest

from console.connectors.smtp.sessions import room_for_session
from console.flows.errors import StepError
from tests.connectors.http.conftest import Bench
from tests.support.smtp import MailServer

ADA, BO, CY = "ada@example.com", "bo@example.com", "cy@example.com"
GONE = "di@refused.example"
BUSY = "432 4.3.2 Concurrent connections limit exceeded"


@pytest.fixture
def server():
    with MailServer("none", password="") as server:
        yield server


@pytest.fixture
def bench(server):
    return Bench(server.connection, "notify")


def reached(server):
    return [envelope.rcpt_tos for envelope in server.envelopes]


@pytest.mark.parametrize(
    ("stage", "reply"),
    [("EHLO", "421 Busy"), ("MAIL", BUSY), (ADA, "451 Greylisted"), (ADA, "421 Closing"), ("DATA", BUSY)],
)
def test_a_temporary_refusal_is_tried_again(server, bench, stage, reply):
    server.faults[stage] = [reply] * 2
    assert not bench.run(to=ADA, text="Hello").failure
    assert (reached(server), len(bench.control.slept)) == ([[ADA]], 2)


def test_a_server_that_stays_busy_fails_the_step_and_its_settings_are_not_blamed(server, bench):
    server.faults["MAIL"] = [BUSY] * 7
    failure = bench.failure(to=ADA, text="Hello")
    assert ("for now (432)" in failure.message, failure.connection) == (True, "")
    assert (len(bench.control.slept), sum(bench.control.slept) <= 30) == (5, True)
    with pytest.raises(StepError, match="for now"):
        bench.settings.test()


def test_recipients_past_the_servers_limit_get_the_same_email_separately(server, bench):
    server.most_recipients = 2
    assert not bench.run(to=[ADA, BO, CY], text="Hello").failure
    assert (reached(server), bench.control.slept) == ([[ADA, BO], [CY]], [])
    assert server.envelopes[0].content == server.envelopes[1].content


def test_only_a_deferred_recipient_is_tried_again(server, bench):
    server.faults[BO] = ["450 Try later"] * 2
    assert not bench.run(to=[ADA, BO, CY], text="Hello").failure
    assert reached(server) == [[ADA, CY], [BO]]


@pytest.mark.parametrize(
    ("second", "faults", "cause"),
    [
        (GONE, {}, "550 5.1.1 No such mailbox"),
        (BO, {BO: ["452 4.2.2 Mailbox full"] * 9}, "Mailbox full"),
        (BO, {BO: ["552 5.2.2 Mailbox full"] * 9}, "Mailbox full"),
        (BO, {BO: ["450 Try later"], "MAIL": [None, "554 Blocked"]}, "554 Blocked"),
    ],
)
def test_a_recipient_who_got_nothing_fails_the_step(server, bench, second, faults, cause):
    server.faults = faults
    failure = bench.failure(to=[ADA, second, CY], text="Hello")
    assert failure.message.startswith("Sent an email to 2 of 3 recipients; the server refused 1.")
    assert second in failure.detail
    assert cause in failure.detail
    assert second not in failure.message
    assert [to for some in reached(server) for to in some] == [ADA, CY]
    assert bench.report.wrote


def test_a_refused_recipient_may_be_set_aside_if_another_got_the_email(server, bench):
    ran = bench.run(to=[ADA, GONE], text="Hello", on_error="set_aside")
    assert ran.outcome.summary == "Sent 1 message and set 1 record aside"
    [aside] = bench.host.set_aside("step")
    assert (aside["recipient"], "No such mailbox" in aside["cause"]) == (GONE, True)
    assert "refused every recipient" in bench.failure(to=GONE, text="Hello", on_error="set_aside").message


def test_a_fourth_session_waits_until_another_ends_or_lapses(shared):
    control = Mock()

    def session():
        return room_for_session(shared, "mail:25", 60, control)

    def let_a_minute_pass(_):
        shared.ahead += 61

    control.sleep.side_effect = let_a_minute_pass
    with session(), session():
        for _ in range(2):
            with session():
                assert not control.sleep.called
        with session(), session():
            assert control.sleep.call_count == 1


def test_a_long_subject_loses_nothing(server, bench):
    bench.run(to=ADA, subject="word " * 60 + "end")
    assert server.emails[0].get_content().split()[-1] == "end"
