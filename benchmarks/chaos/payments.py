"""Integrations that pay the targets in every way that the delivery log covers, and the clerk who looks after them."""

import time
from dataclasses import dataclass
from datetime import datetime
from itertools import product
from random import Random
from typing import Any

from benchmarks.chaos.checks import LIVE, UNSETTLED, Item
from benchmarks.chaos.targets import KEY_HEADER, KeyedTarget, Source, Target
from tests.support.clients import Api
from tests.support.feeds import Feed

WAYS = {"SINGLY": {}, "PARALLEL": {"parallel": 4}, "BATCHES": {"batch": 4}, "LOOP": {}}
RUNS_IN_LINE = 3  # so that payments go on while the web server is away


@dataclass
class Payer:
    feed: Feed
    target: Target
    last_word: int = 0  # a run that was submitted after everything else

    @property
    def has_keys(self) -> bool:
        return isinstance(self.target, KeyedTarget)

    def items(self, state: str = "") -> list[Item]:
        return self.feed.api.every(f"/failed-records?integration={self.feed.code}" + f"&state={state}" * bool(state))

    def has_caught_up(self) -> bool:
        return bool(self.last_word) and self.feed.run(self.last_word)["status"] == "succeeded"

    def settle(self, items: list[Item]) -> None:
        """Looks in the target for each unknown, and retries the rest."""
        taken = self.target.taken[self.feed.code]
        arrived = [item["id"] for item in items if item["state"] == "unknown" and taken[item["record"]["number"]]]
        if arrived:
            self.feed.api.post("/failed-records/confirm", {"ids": arrived, "reason": "The target has it."})
        if others := [item["id"] for item in items if item["id"] not in arrived]:
            self.feed.api.post("/failed-records/retry", {"ids": others})

    def attend(self, random: Random, patience: float) -> None:
        """Keeps runs in line, and now and then aborts one or settles records.

        It leaves an item for `patience` seconds, since a worker that is frozen may yet finish one call.
        """
        latest = self.feed.api.get(f"/runs?integration={self.feed.code}&limit={2 * RUNS_IN_LINE}")["items"]
        live = [run for run in latest if run["status"] in LIVE]
        if len(live) < RUNS_IN_LINE:
            self.feed.submit()
        if live and random.random() < 0.03:
            self.feed.api.post(f"/runs/{live[-1]['id']}/abort")
        if random.random() < 0.15:
            self.settle([item for item in self.items(UNSETTLED) if _age(item) > patience])


def _age(item: Item) -> float:
    return time.time() - datetime.fromisoformat(item["failed_at"]).timestamp()


def set_up(api: Api, source: Source, plain: Target, keyed: KeyedTarget, random: Random) -> list[Payer]:
    api.put("/connections/source", {"type": "http", "base_url": source.url})
    api.put("/connections/plain", {"type": "http", "base_url": plain.url})
    api.put("/connections/keyed", {"type": "http", "base_url": keyed.url, "idempotency_header": KEY_HEADER})
    payers = []
    for (name, target), way in product({"plain": plain, "keyed": keyed}.items(), WAYS):
        for reading, on_error in zip(["CHANGED", "WATERMARK"], random.sample(["fail", "set_aside"], 2), strict=True):
            code = f"{name.upper()}_{reading}_{way}"
            steps = [*_reading(code, reading), _sending(code, name, way)]
            parameters = [{"name": "last", "type": "number", "default": 0}]
            payers.append(Payer(Feed(api, steps, code=code, parameters=parameters, on_error=on_error), target))
    return payers


def _reading(code: str, reading: str) -> list[dict[str, Any]]:
    read = {"type": "http", "connection": "source", "path": code}
    if reading == "CHANGED":
        return [{"id": "all", **read}, {"id": "new", "type": "only_changed", "from": "all", "key": ["number"]}]
    return [
        {"id": "new", **read, "query": {"after": "{{ params.last }}"}},
        {"id": "mark", "type": "assign", "parameter": "last", "value": "{{ new.records | max(attribute='number') }}"},
    ]


def _sending(code: str, connection: str, way: str) -> dict[str, Any]:
    pay = {"id": "pay", "type": "http", "connection": connection, "method": "POST", "path": code}
    if way == "LOOP":
        return {
            "id": "each",
            "type": "for_each",
            "from": "new",
            "steps": [pay | {"body": {"number": "{{ row.number }}"}}],
        }
    return pay | {"from": "new"} | WAYS[way]
