"""Integrations whose runs never end well: they spin, eat memory, or wait for a lock or a silent server."""

import socket
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.chaos.checks import LIVE
from tests.support.clients import Api
from tests.support.feeds import Feed
from tests.support.web import Answer, WebServer

RUN_MEMORY_MB = 150
FOR_EVER = "with recursive up(n) as (select 1 union all select n + 1 from up) select count(*) as total from up"


@dataclass
class Neighbour:
    feed: Feed
    crowd: int  # how many of its runs come at once
    failure: str = ""  # part of the reason with which one may fail by itself

    def move_in(self) -> None:
        for number in range(self.crowd):
            self.feed.submit(mode="adhoc", parameters={"number": number + 1})  # with a typed value, none waits its turn

    def evict(self) -> bool:
        """Returns whether it had runs to abort."""
        api, code = self.feed.api, self.feed.code
        if live := [run["id"] for status in LIVE for run in api.every(f"/runs?integration={code}&status={status}")]:
            api.post("/runs/abort", {"runs": list(set(live))})
        return bool(live)


@contextmanager
def set_up(api: Api, folder: Path, crowd: int) -> Iterator[list[Neighbour]]:
    def feed(code: str, connection: dict[str, object], **step: object) -> Feed:
        api.put(f"/connections/{code.lower()}", connection)
        steps = [{"id": "bad", "connection": code.lower(), **step}]
        return Feed(api, steps, code=code, parameters=[{"name": "number", "type": "number", "default": 0}])

    def database(url: str) -> dict[str, object]:
        return {"type": "database", "url": url}

    (free := folder / "free.sqlite3").touch()
    with (
        closing(sqlite3.connect(locked := folder / "locked.sqlite3")) as holder,
        socket.create_server(("127.0.0.1", 0), backlog=4096) as silent,
        WebServer() as lavish,
    ):
        holder.executescript("create table orders (id); begin exclusive")
        lavish.on("*", Answer(b'[{"a": [' + b"[]," * 4_000_000 + b"[]]}]"))
        silent_url = f"postgresql://ada@127.0.0.1:{silent.getsockname()[1]}/erp"
        query = {"type": "sql_query", "sql": "select id from orders"}
        yield [
            Neighbour(feed("SPINNER", database(f"sqlite:///{free}"), type="sql_query", sql=FOR_EVER), 2),
            Neighbour(feed("HOG", {"type": "http", "base_url": lavish.url}, type="http"), 2, "needed more memory"),
            Neighbour(feed("LOCKED", database(f"sqlite:///{locked}"), **query), crowd, "lock"),
            Neighbour(feed("SILENT", database(silent_url), **query), crowd // 4, "did not answer"),
        ]
