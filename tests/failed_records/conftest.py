"""A payroll whose people come from a database, and go to a web service that refuses any pay below zero."""

import os
import sqlite3
from contextlib import closing

import pytest

from tests.support.feeds import Feed
from tests.support.web import Answer, WebServer

READ = {"id": "people", "type": "sql_query", "connection": "hr", "sql": "select id, name, pay from people order by id"}
CHANGED = {"id": "changed", "type": "only_changed", "from": "people", "key": ["id"]}
POST = {"id": "send", "type": "http", "connection": "bank", "method": "POST", "path": "/pay", "from": "changed"}
FILES = {"id": "files", "type": "read_files", "connection": "folder", "pattern": "*.csv", "only_new": True}


class Bank(WebServer):
    def __init__(self):
        super().__init__()
        self.paid, self.overdraws, self.answers = [], False, {}

    def answer(self, request):
        person = request.json
        if answer := self.answers.get(person["id"]):
            return answer
        if person["pay"] < 0 and not self.overdraws:
            return Answer({"error": f"{person['name']} can't be paid less than nothing"}, 422)
        self.paid.append((person["id"], person["pay"]))
        return Answer({"receipt": len(self.paid)}, 201)


class Payroll:
    def __init__(self, api, engine, folder, bank):
        self.api, self.engine, self.folder, self.bank = api, engine, folder, bank
        self.sql("create table people (id integer primary key, name text, pay integer)")
        self.sql("insert into people values (1, 'Ada', 10), (2, 'Ben', -20), (3, 'Cy', 30)")
        self.sql("create table paid (id integer, pay numeric check (pay >= 0))")
        api.put("/connections/hr", {"type": "database", "url": f"sqlite:///{folder}/hr.db"})
        api.put("/connections/bank", {"type": "http", "base_url": bank.url})
        api.put("/connections/folder", {"type": "folder", "path": str(folder)})

    def build(self, steps=(READ, CHANGED, POST), **flow):
        self.feed = Feed(self.api, list(steps), **{"on_error": "set_aside"} | flow)
        return self

    def sql(self, statement):
        with closing(sqlite3.connect(self.folder / "hr.db")) as database, database:
            return database.execute(statement).fetchall()

    def drop(self, name, text):
        (self.folder / name).write_text(text)
        os.utime(self.folder / name, (0, 0))

    def run(self, **request):
        return self._finished(self.feed.submit(**request))

    def retry(self, *ids):
        [run] = self.api.post("/failed-records/retry", {"ids": ids})["runs"]
        return self._finished(run["id"])

    def _finished(self, run_id):
        self.engine.work()
        return self.feed.run(run_id)

    def items(self, query=""):
        """Oldest first."""
        return self.api.get(f"/failed-records?{query}")["items"][::-1]

    def states(self):
        return [item["state"] for item in self.items()]


@pytest.fixture
def payroll(engine, api, tmp_path):
    with Bank() as bank:
        yield Payroll(api, engine, tmp_path, bank)
