"""How fast a real `serve` calls a web service for each record."""

from statistics import median
from typing import Any

from benchmarks import orders
from tests.support.web import Answer, WebServer

READ = orders.STEPS[0] | {"only_new": False}
CALL = {"id": "call", "type": "http", "connection": "api", "from": "orders"}
POST = CALL | {"method": "POST", "path": "orders"}
GET = CALL | {"method": "GET", "path": "orders/{{ row.id }}"}


def calls(*, peers: bool) -> None:
    """A call for each of 3,200 records, in calls a second."""
    with orders.workshop() as shop, WebServer() as service:
        orders.write_orders(shop.inbox / "orders.csv", 3200)
        shop.api.put("/connections/api", {"type": "http", "base_url": service.url})
        shop.settle()

        def rate(step: dict[str, Any]) -> float:
            report = shop.run(shop.add([READ, step]))["steps"][-1]
            return int(report["records"]) / float(report["seconds"])

        service.on("*", Answer({"ok": True}))
        rounds = [(rate(POST), rate(POST | {"safe_to_repeat": True})) for _ in range(5)]
        logged, unlogged = map(median, zip(*rounds, strict=True))
        print(f"  POST, one at a time, answered at once: {logged:,.0f}/s, and {unlogged:,.0f}/s with no delivery log")

        service.on("*", Answer({"ok": True}, delay=0.1))
        for step in (GET, POST):
            reached = rate(step | {"parallel": 32})
            print(f"  {step['method']}, 32 at once, 100 ms each: {reached:,.0f}/s, {reached / 320:.0%} of the limit")
