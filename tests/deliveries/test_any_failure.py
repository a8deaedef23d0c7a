"""Whatever changes in the source, and wherever runs fail or die, each target gets each change once and in order."""

from itertools import pairwise
from random import Random

import pytest

from runs.deliveries.models import Delivery
from tests.deliveries.conftest import EMAIL, FILE, INSERT
from tests.failed_records.conftest import CHANGED, POST, READ
from tests.support.web import Answer

STEPS = [
    READ,
    CHANGED,
    INSERT | {"id": "upsert", "from": "changed", "table": "salaries", "key": ["id"]},
    INSERT | {"from": "changed"},
    {
        "id": "each",
        "type": "for_each",
        "from": "changed",
        "steps": [
            {
                "id": "book",
                "type": "sql_execute",
                "connection": "hr",
                "sql": "insert into bookings values (:id, :pay)",
                "bind": {"id": "{{ row.id }}", "pay": "{{ row.pay }}"},
            }
        ],
    },
    POST,
    {
        "id": "tell",
        "type": "for_each",
        "from": "changed",
        "steps": [EMAIL | {"subject": "{{ row.id }} {{ row.pay }}"}],
    },
    FILE,
]
TABLES = ["salaries", "ledger", "bookings"]


class Story:
    def __init__(self, payroll, seed):
        self.payroll, self.random, self.last = payroll, Random(seed), None
        payroll.sql("create table salaries (id integer primary key, name text, pay integer)")
        payroll.sql("create table bookings (id integer, pay integer)")
        payroll.sql("update people set name = 'Someone'")
        payroll.build(*STEPS)

    def received(self):
        in_files = [line.split(",") for file in self.payroll.files() for line in file]
        return {
            "insert": self.payroll.ledger(),
            "book": self.payroll.sql("select id, pay from bookings order by rowid"),
            "send": list(self.payroll.bank.paid),
            "email": [tuple(map(int, email["Subject"].split())) for email in self.payroll.mail.emails],
            "file": [(int(id), int(pay)) for id, _, pay in in_files],
        }

    def change(self):
        """Few values, so that they often come back."""
        id, pay = self.random.randint(1, 4), self.random.choice([10, 20, 30])
        self.payroll.sql(f"insert or replace into people values ({id}, 'Someone', {pay})")

    def refuse(self):
        table, id = self.random.choice(TABLES), self.random.randint(1, 4)
        when = f"before insert on {table} when new.id = {id}"
        self.payroll.sql(f"create trigger refuse {when} begin select raise(abort, 'No'); end")
        self.last = self.payroll.run()
        self.payroll.sql("drop trigger refuse")

    def refuse_call(self):
        self.payroll.bank.answers[self.random.randint(1, 4)] = Answer(status=400)
        self.last = self.payroll.run()
        self.payroll.bank.answers.clear()

    def fail(self):
        self.last = self.payroll.fail()

    def resubmit(self):
        if self.last:
            self.payroll.resubmit(self.last, again=True)

    def succeed(self):
        self.payroll.succeed()

    def crash(self):
        """Then someone looks at the target, and says truly whether each unknown arrived."""
        before = self.received()
        self.last = self.payroll.crash(self.random.randint(1, 14), after=self.random.random() < 0.5)
        for item in self.payroll.items("state=unknown"):
            new = self.received()[item["step"]][len(before[item["step"]]) :]
            if (item["record"]["id"], item["record"]["pay"]) in new if item["record"] else new:
                self.payroll.api.post("/failed-records/confirm", {"ids": [item["id"]], "reason": "It is there."})
            else:
                self.payroll.api.post("/failed-records/retry", {"ids": [item["id"]]})
        self.payroll.engine.work()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_each_target_gets_each_change_once_and_ends_with_the_latest(payroll, seed):
    story = Story(payroll, seed)
    for _ in range(12):
        for _ in range(story.random.randint(0, 3)):
            story.change()
        failures = [story.refuse, story.refuse_call, story.fail, story.crash, story.crash]
        story.random.choice([*failures, story.resubmit, story.succeed])()
    story.succeed()

    source = dict(payroll.sql("select id, pay from people"))
    assert dict(payroll.sql("select id, pay from salaries")) == source
    for target, received in story.received().items():
        assert dict(received) == source, target
        for id in source:
            pays = [pay for each, pay in received if each == id]
            assert all(earlier != later for earlier, later in pairwise(pays)), (target, id, pays)
    assert set(payroll.states()) <= {"delivered"}
    assert not Delivery.objects.exists()
