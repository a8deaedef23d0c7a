"""A payroll with a gate as its last step, which fails the run for as long as it is shut."""

from contextlib import contextmanager

import pytest

from console.flows.cancellation import Halt
from runs.deliveries import store
from runs.lifecycle import leases
from runs.worker import slots
from tests.failed_records.conftest import Bank, Payroll
from tests.support.smtp import MailServer

GATE = [
    {"id": "gate", "type": "sql_query", "connection": "hr", "sql": "select * from gate"},
    {
        "id": "shut",
        "type": "if",
        "condition": "{{ gate.count > 0 }}",
        "then": [{"id": "fail", "type": "stop", "outcome": "failed", "text": "The gate is shut."}],
    },
]
INSERT = {"id": "insert", "type": "sql_write", "connection": "hr", "table": "ledger", "from": "people"}
EMAIL = {"id": "email", "type": "notify", "connection": "mail", "to": "ops@example.com", "text": "{{ people.count }}"}
FILE = {"id": "file", "type": "write_file", "connection": "out", "from": "changed", "path": "pay-{{ run.id }}.csv"}


class GatedPayroll(Payroll):
    def __init__(self, api, engine, folder, bank, mail, monkeypatch):
        super().__init__(api, engine, folder, bank)
        self.mail, self.out, self._monkeypatch = mail, folder / "out", monkeypatch
        self.out.mkdir()
        self.sql("update people set pay = abs(pay)")
        self.sql("create table gate (shut)")
        self.sql("create table ledger (id integer, name text, pay integer check (pay >= 0))")
        api.put("/connections/mail", mail.connection)
        api.put("/connections/out", {"type": "folder", "path": str(self.out)})

    def build(self, *steps, **flow):
        return super().build([*steps, *GATE], **{"on_error": "fail"} | flow)

    def fail(self, **request):
        """A run that does all its steps, and fails at the gate."""
        self.sql("insert into gate values (1)")
        run = self.run(**request)
        self.sql("delete from gate")
        assert run["reason"].endswith("The gate is shut."), run["reason"]
        return run

    def succeed(self, **request):
        run = self.run(**request)
        assert run["status"] == "succeeded", run["reason"]
        return run

    def resubmit(self, run, **request):
        return self._finished(self.api.post(f"/runs/{run['id']}/resubmit", request)["id"])

    def crash(self, commits, *, after=True, run_id=None):
        """A run whose worker dies just after, or just before, that many commits to the log."""
        run_id = run_id or self.feed.submit()
        job = self.engine.claim()
        self.engine.writer._keep_house()
        with self._dying(job, commits, after):
            slots.execute(job, self.engine.writer)
        leases.interrupt(self.engine.writer.worker_id)
        self.engine.writer.jobs.clear()
        return self.feed.run(run_id)

    @contextmanager
    def _dying(self, job, commits, after):
        """A dead worker's runs are no longer its own, and so can change nothing."""
        write, made = store.write, []

        def counted(scope, changes):
            made.append(changes)
            if len(made) < commits or after:
                write(scope, changes)
            if len(made) == commits:
                job.run.worker_id, job.control.halt = 0, Halt.LEASE_LOST

        with self._monkeypatch.context() as patch:
            patch.setattr(store, "write", counted)
            yield

    def ledger(self):
        return self.sql("select id, pay from ledger order by rowid")

    def names(self):
        return [path.name for path in self.out.iterdir()]

    def files(self):
        """The lines of each, without its header."""
        paths = sorted(self.out.glob("pay-*"), key=lambda path: int(path.stem.split("-")[1]))
        return [path.read_text().splitlines()[1:] for path in paths]


def report(run, step):
    return next(each for each in run["steps"] if each["id"] == step)


@pytest.fixture
def payroll(engine, api, tmp_path, monkeypatch):
    with Bank() as bank, MailServer(security="none", password="") as mail:
        yield GatedPayroll(api, engine, tmp_path, bank, mail, monkeypatch)
