"""Writes that are not safe to repeat, over several runs of the real engine."""

from collections import Counter

import pytest

from tests.support.feeds import Feed
from tests.support.web import HANG_UP, Answer, WebServer

CALL = {"type": "http", "connection": "bank"}
READ = {"id": "due", **CALL, "path": "due"}
PAY = {"id": "pay", **CALL, "method": "POST", "path": "pay", "from": "due"}
TELL = {"id": "tell", **CALL, "method": "PUT", "path": "tell", "from": "pay"}
IN_LOOP = {"id": "each", "type": "for_each", "from": "due", "steps": [PAY | {"from": None, "body": "{{ row }}"}]}
KEY = "Idempotency-Key"


class Bank(WebServer):
    """It takes a key once, and then repeats its answer. `faults` come before it takes a payment, `losses` after."""

    def __init__(self):
        super().__init__()
        self.paid, self.receipts, self.faults, self.losses = [], {}, {}, {}
        self.on("GET /due", [{"id": number} for number in range(1, 6)])
        self.on("PUT /tell", {})

    def answer(self, request):
        ids = [row["id"] for row in request.json] if isinstance(request.json, list) else [request.json["id"]]
        if self.faults.get(ids[0]):
            return self.faults[ids[0]].pop(0)
        key = request.headers[KEY] or object()
        if key not in self.receipts:
            self.paid += ids
            self.receipts[key] = [{"receipt": 100 + id} for id in ids]
        return self.losses[ids[0]].pop(0) if self.losses.get(ids[0]) else Answer(self.receipts[key], 201)

    def sent(self, path):
        return [request for request in self.requests if request.path == path]


class Payments:
    def __init__(self, api, engine, bank):
        self.api, self.engine, self.bank = api, engine, bank

    def build(self, *steps, keyed=False, **flow):
        self.connect(keyed=keyed)
        self.feed = Feed(self.api, [READ, *steps], **flow)

    def connect(self, *, keyed):
        settings = {"type": "http", "base_url": self.bank.url, "idempotency_header": KEY if keyed else ""}
        self.api.put("/connections/bank", settings)

    def run(self):
        id = self.feed.submit()
        self.engine.work()
        self.last = self.feed.run(id)
        return self.last["status"]

    def items(self):
        return [(item["record"], item["state"]) for item in self.api.get("/failed-records")["items"][::-1]]


@pytest.fixture
def bank():
    with Bank() as bank:
        yield bank


@pytest.fixture
def payments(api, engine, bank, monkeypatch):
    monkeypatch.setattr("console.flows.cancellation.CancelToken.sleep", lambda control, _: control.check())
    return Payments(api, engine, bank)


@pytest.mark.parametrize("step", [PAY, PAY | {"parallel": 4}, PAY | {"batch": 2}, IN_LOOP])
def test_what_was_delivered_before_a_refusal_is_not_sent_again(payments, bank, step):
    bank.faults[3] = [Answer(status=400)] * 2
    payments.build(step)
    assert [payments.run() for _ in range(3)] == ["failed", "failed", "succeeded"]
    assert sorted(bank.paid) == [1, 2, 3, 4, 5]
    assert "already delivered by run" in payments.last["steps"][-1]["message"]
    assert payments.items() == []


@pytest.mark.parametrize("fields", [{}, {"batch": 2}, {"keep_fields": True}])
def test_later_steps_get_the_replies_that_were_stored(payments, bank, fields):
    bank.faults[3] = [Answer(status=400)]
    payments.build(PAY | fields, TELL)
    assert [payments.run(), payments.run()] == ["failed", "succeeded"]
    assert [request.json["receipt"] for request in bank.sent("/tell")] == [101, 102, 103, 104, 105]


def test_equal_records_are_counted_and_a_success_ends_the_holding_back(payments, bank):
    bank.on("GET /due", [{"id": 1}] * 3)
    bank.on("POST /pay", None, None, Answer(status=400), None)
    payments.build(PAY)
    assert [(payments.run(), len(bank.paid)) for _ in range(3)] == [("failed", 2), ("succeeded", 3), ("succeeded", 6)]


def test_a_record_stays_the_same_one_whatever_a_call_adds_to_it(payments, bank):
    bank.on("GET /rate", lambda _: {"rate": len(bank.requests)})
    bank.faults[3] = [Answer(status=400)]
    payments.build({"id": "rate", **CALL, "path": "rate", "from": "due", "keep_fields": True}, PAY | {"from": "rate"})
    assert [payments.run(), payments.run()] == ["failed", "succeeded"]
    assert bank.paid == [1, 2, 3, 4, 5]


def test_calls_that_are_safe_to_repeat_are_not_logged(payments, bank):
    bank.faults[3] = [Answer(status=400)]
    payments.build(PAY | {"safe_to_repeat": True}, keyed=True)
    assert [payments.run(), payments.run()] == ["failed", "succeeded"]
    assert bank.paid == [1, 2, 1, 2, 3, 4, 5]


@pytest.mark.parametrize("step", [PAY, PAY | {"parallel": 4}, IN_LOOP])
@pytest.mark.parametrize("loss", [HANG_UP, Answer(status=500), Answer(status=503)], ids=["silence", "500", "503"])
def test_an_unknown_outcome_holds_up_no_other_record_and_is_not_sent_again(payments, bank, step, loss):
    bank.losses[2] = [loss]
    payments.build(step)
    assert payments.run() == "failed"
    assert sorted(bank.paid) == [1, 2, 3, 4, 5]
    payments.connect(keyed=True)  # too late, since it went with no key
    payments.run()
    assert (len(bank.paid), payments.items()) == (5, [({"id": 2}, "unknown")])


@pytest.mark.parametrize("step", [PAY, IN_LOOP])
def test_what_did_not_arrive_is_offered_again_though_the_source_has_moved_on(payments, bank, step):
    bank.faults[2] = [Answer(status=429, headers={"Retry-After": "3600"})]
    payments.build(step, on_error="set_aside")
    assert (payments.run(), payments.items()) == ("succeeded", [({"id": 2}, "open")])
    bank.on("GET /due", [{"id": 6}])
    assert (payments.run(), payments.items()) == ("succeeded", [({"id": 2}, "delivered")])
    assert sorted(bank.paid) == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize(
    "losses",
    [[HANG_UP], [Answer(status=502), Answer({"error": "A request with this key is in progress"}, 409)] * 2],
    ids=["silence", "in progress"],
)
def test_with_a_key_a_call_is_tried_again_at_once(payments, bank, losses):
    bank.losses[2] = list(losses)
    payments.build(PAY, keyed=True)
    assert (payments.run(), bank.paid, payments.items()) == ("succeeded", [1, 2, 3, 4, 5], [])
    keys = Counter(request.headers[KEY] for request in bank.sent("/pay"))
    assert list(keys.values()) == [1, 1 + len(losses), 1, 1, 1]


def test_a_409_for_a_record_that_clashes_is_a_refusal(payments, bank):
    bank.faults[2] = [Answer({"error": "That invoice already exists"}, 409)]
    payments.build(PAY, keyed=True, on_error="set_aside")
    assert (payments.run(), len(bank.sent("/pay")), payments.items()) == ("succeeded", 5, [({"id": 2}, "open")])


@pytest.mark.parametrize("step", [PAY, PAY | {"batch": 2}, IN_LOOP])
@pytest.mark.parametrize("on_error", ["fail", "set_aside"])
def test_the_key_is_kept_for_the_next_run(payments, bank, step, on_error):
    bank.losses[3] = [HANG_UP] * 3
    payments.build(step, keyed=True, on_error=on_error)
    assert payments.run() == {"fail": "failed", "set_aside": "succeeded"}[on_error]
    if on_error == "set_aside":
        bank.on("GET /due", [])
    assert (payments.run(), sorted(bank.paid)) == ("succeeded", [1, 2, 3, 4, 5])
    assert len([request for request in bank.sent("/pay") if b":3}" in request.body]) == 4
    assert {state for _, state in payments.items()} <= {"delivered"}


def test_a_batch_whose_reply_tells_of_some_failures_is_not_sent_again(payments, bank):
    bank.losses[1] = [Answer({"failedCount": 1})]
    payments.build(PAY | {"batch": 2})
    payments.run()
    payments.run()
    assert bank.paid == [1, 2, 3, 4, 5]
    assert payments.items() == [({"id": 1}, "unknown"), ({"id": 2}, "unknown")]


def test_of_a_batch_only_the_records_that_were_refused_go_again(payments, bank):
    bank.faults[1] = [Answer([{"success": number != 2} for number in range(1, 6)])]
    payments.build(PAY | {"batch": 5})
    assert ([payments.run(), payments.run()], bank.paid) == (["failed", "succeeded"], [2])


def test_a_call_that_arrived_is_not_sent_again_because_its_reply_does_not_fit(payments, bank):
    payments.build(PAY | {"records": "misspelt"})
    assert (payments.run(), bank.paid, payments.items()) == ("failed", [1], [({"id": 1}, "unknown")])
    assert "The request arrived" in payments.last["reason"]


def test_one_call_for_the_run_is_skipped_by_a_resubmit_and_made_by_the_next_run(payments, bank, api, engine):
    bank.on("PUT /tell", Answer(status=400), {})
    payments.build(PAY | {"from": None, "body": {"id": 9}}, TELL)
    assert payments.run() == "failed"
    api.post(f"/runs/{payments.last['id']}/resubmit")
    engine.work()
    assert (bank.paid, bank.sent("/tell")[-1].json) == ([9], {"receipt": 109})
    assert (payments.run(), bank.paid) == ("succeeded", [9, 9])
