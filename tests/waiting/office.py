"""Loads that can be made to fail, a ledger that waits for them, and a bank's folder."""

from concurrent.futures import Future
from functools import cached_property

from console.connections import asking
from console.runtimes import Runtime
from runs.waiting import files
from runs.worker import file_watch
from tests.support.feeds import Feed

STATEMENT = {"connection": "bank", "pattern": "statement-{{ run.business_date }}.csv"}
DIVIDE = [{"id": "divide", "type": "message", "text": "{{ 1 / params.by }} {{ run.event_time }}"}]


def cron(expression, **schedule):
    return {"rules": [{"kind": "cron", "expression": expression}], **schedule}


def on(code, match="latest"):
    return {"integration": code, "match": match}


class Load(Feed):
    def __init__(self, api, code):
        super().__init__(api, DIVIDE, code=code, parameters=[{"name": "by", "type": "number", "default": 1}])

    def works(self, it_does):
        self.api.patch(f"{self.path}/parameters", {"by": int(it_does)})

    @property
    def last(self):
        return self.runs()[-1]

    def unmet(self):
        return [each["reason"] for each in self.last["waiting_for"]]


class ThisThread:
    """In place of the watcher's threads, which would not see what the test has not committed."""

    def submit(self, _, connection, patterns):
        future = Future()
        try:
            future.set_result(asking.in_child(files.look, connection, patterns))
        except Exception as error:
            future.set_exception(error)
        return future


class Office:
    def __init__(self, api, engine, folder):
        self.api, self.engine, self.folder = api, engine, folder

    def load(self, code, expression="0 9 * * *", **schedule):
        load = Load(self.api, code)
        load.start(cron(expression, **schedule))
        return load

    def ledger(self, *wait_for, expression="0 10 * * *", **schedule):
        return self.load("LEDGER", expression, wait_for=list(wait_for), **schedule)

    def bank(self, **settings):
        self.api.put("/connections/bank", {"type": "folder", "path": str(self.folder), **settings})
        return self.folder

    @cached_property
    def watcher(self):
        watcher = file_watch.FileWatcher(Runtime.objects.get(code="default"))
        watcher.threads = ThisThread()
        return watcher

    def watch(self, seconds):
        """The worker looks for files for that long."""
        for _ in range(seconds):
            self.watcher.tick()
            self.engine.traveller.shift(1)
