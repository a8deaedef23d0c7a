"""How fast a real `serve` calls a web service for each record."""

import asyncio
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from statistics import median
from threading import Thread
from typing import Any

from benchmarks import orders

READ = orders.STEPS[0] | {"only_new": False}
CALL = {"id": "call", "type": "http", "connection": "api", "from": "orders"}
POST = CALL | {"method": "POST", "path": "orders"}
GET = CALL | {"method": "GET", "path": "orders/{{ row.id }}"}
RECORDS, ROUNDS = 3200, 3
PARALLEL, DELAY = 32, 0.1
REPLY = b'HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: 11\r\n\r\n{"ok":true}'


class Service:
    """One thread serves every connection, so that it leaves the cores to what is measured."""

    delay = 0.0

    async def answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while head := await reader.readuntil(b"\r\n\r\n"):
                length = re.search(rb"(?i)content-length: (\d+)", head)
                await reader.readexactly(int(length[1]) if length else 0)
                await asyncio.sleep(self.delay)
                writer.write(REPLY)
        writer.close()

    @contextmanager
    def listening(self) -> Iterator[str]:
        loop = asyncio.new_event_loop()
        server = loop.run_until_complete(asyncio.start_server(self.answer, "127.0.0.1", 0))
        Thread(target=loop.run_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        finally:
            loop.call_soon_threadsafe(server.close)


def calls(*, peers: bool) -> None:
    """A call for each of 3,200 records, in calls a second."""
    service = Service()
    with service.listening() as url, orders.workshop() as shop:
        orders.write_orders(shop.inbox / "orders.csv", RECORDS)
        shop.api.put("/connections/api", {"type": "http", "base_url": url})
        shop.settle()

        def rate(step: dict[str, Any]) -> float:
            report = shop.run(shop.add([READ, step]))["steps"][-1]
            return int(report["records"]) / float(report["seconds"])

        rounds = [(rate(POST), rate(POST | {"safe_to_repeat": True})) for _ in range(ROUNDS)]
        logged, unlogged = map(median, zip(*rounds, strict=True))
        print(f"  POST, one at a time, answered at once: {logged:,.0f}/s, and {unlogged:,.0f}/s with no delivery log")

        service.delay = DELAY
        for step in (GET, POST):
            reached = rate(step | {"parallel": PARALLEL})
            share = reached * DELAY / PARALLEL
            print(f"  {step['method']}, {PARALLEL} at once, 100 ms each: {reached:,.0f}/s, {share:.0%} of the limit")
