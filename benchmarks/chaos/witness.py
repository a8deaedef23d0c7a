"""The outside world: a web service that every run calls twice, and that keeps its own record of the calls."""

import time
from collections import Counter
from dataclasses import dataclass
from random import Random
from threading import Lock
from typing import Any

from tests.support.web import Answer, Request, WebServer

FACTS = {
    "run": "{{ run.id }}",
    "due": "{{ run.event_time }}",
    "count": "{{ params.count }}",
    "last": "{{ params.last }}",
}
PARAMETERS = [{"name": "count", "type": "number", "default": 0}, {"name": "last", "type": "number", "default": 0}]
REFUSED_SHARE = 0.1


def steps(code: str) -> list[dict[str, Any]]:
    """Reads records, keeps the new ones, assigns both parameters, and only then delivers, which may be refused.

    Its calls are not logged, so each shows just what the parameters and the memory held.
    """
    call = {"type": "http", "connection": "witness", "method": "POST", "timeout": 600, "safe_to_repeat": True}
    facts = FACTS | {"integration": code}
    return [
        {"id": "read", **call, "path": "read", "body": facts},
        {"id": "new", "type": "only_changed", "from": "read", "key": ["number"]},
        {"id": "add", "type": "assign", "parameter": "count", "value": "{{ params.count + 1 }}"},
        {"id": "sign", "type": "assign", "parameter": "last", "value": "{{ run.id }}"},
        {"id": "deliver", **call, "path": "deliver", "body": facts | {"records": "{{ new.records }}"}},
    ]


@dataclass(frozen=True)
class Call:
    kind: str  # read or deliver
    at: float
    said: dict[str, Any]
    offered: int = 0  # a read was given the records numbered from 1 to this
    refused: bool = False


class Witness(WebServer):
    def __init__(self, random: Random, longest_wait: float) -> None:
        super().__init__()
        self.random, self.longest_wait = random, longest_wait
        self.calls: list[Call] = []
        self._records: Counter[str] = Counter()
        self._noting = Lock()

    def answer(self, request: Request) -> Answer:
        said = request.json
        with self._noting:
            # Most are quick. A few are slow, so that faults find runs in hand and due times overlap.
            delay = self.random.choices([0.2, 3, self.longest_wait], [60, 38, 2])[0] * self.random.random()
            if request.path == "/read":
                self._records[said["integration"]] += 1
                offered = self._records[said["integration"]]
                self.calls.append(Call("read", time.time(), said, offered))
                return Answer([{"number": number + 1} for number in range(offered)], delay=delay)
            refused = self.random.random() < REFUSED_SHARE
            self.calls.append(Call("deliver", time.time(), said, refused=refused))
            return Answer({}, 400 if refused else 200, delay=delay / 4)
