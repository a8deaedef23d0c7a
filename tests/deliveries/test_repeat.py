"""Waiting for a job: its submission is sent once, and its status is asked for as often as it takes."""

import pytest

from console.common.errors import Invalid
from console.flows.dry_run import compile_until, try_program
from tests.support.flows import FakeHost, run
from tests.support.web import Answer, WebServer

SUBMIT = {"id": "submit", "type": "http", "connection": "erp", "method": "POST", "path": "/jobs"}
POLL = SUBMIT | {"id": "poll", "path": "/status", "body": {"job": "{{ submit.first.job }}"}}
WAIT = {"id": "wait", "type": "repeat", "steps": [POLL], "until": "{{ poll.first.status != 'RUNNING' }}"}
NOTE = {"id": "note", "type": "message", "text": "{{ poll.first.status }}"}
NEVER = WAIT | {"steps": [{"id": "poll", "type": "combine", "from": "given"}]}


class Erp(WebServer):
    def __init__(self, statuses):
        super().__init__()
        self.jobs, self.statuses = 0, statuses

    def answer(self, request):
        if request.path == "/jobs":
            self.jobs += 1
            return Answer({"job": self.jobs})
        return Answer({"status": self.statuses.pop(0)})


def test_a_resubmit_asks_again_and_does_not_submit_again(payroll):
    with Erp(["RUNNING", "RUNNING", "WARNING", "RUNNING", "DONE"]) as erp:
        payroll.api.put("/connections/erp", {"type": "http", "base_url": erp.url})
        first = payroll.build(SUBMIT, WAIT | {"every_seconds": 0}, NOTE).fail()
        second = payroll.resubmit(first)
    said = [[step["message"] for step in each["steps"] if step["id"] in ("wait", "note")] for each in (first, second)]
    assert said == [["The condition held after 3 turns.", "WARNING"], ["The condition held after 2 turns.", "DONE"]]
    assert (erp.jobs, erp.statuses, second["status"]) == (1, [], "succeeded")


def test_it_gives_up_and_fails_the_run():
    host = FakeHost()
    ran = run([NEVER | {"every_seconds": 50, "give_up_after_minutes": 2}], host, given=[{"status": "RUNNING"}])
    assert (ran.failure.step, host.control.slept[0]) == ("wait", 50)
    assert ran.failure.message.startswith("Gave up after 2 minutes")


def test_a_condition_that_can_never_change_is_refused():
    with pytest.raises(Invalid, match="the same after every turn"):
        run([NEVER | {"until": "{{ given.count > 1 }}"}], given=[])


@pytest.mark.parametrize("step", ["wait", "poll"])
def test_try_takes_one_turn_and_sends_nothing(step):
    host = FakeHost()
    tried = try_program(compile_until({"name": "Load", "steps": [SUBMIT, WAIT]}, step), host)
    assert (tried.outcome.failure, host.control.slept) == (None, [])
