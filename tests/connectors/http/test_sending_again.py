"""What `only_changed` remembers of records that a call, or a step after it, set aside."""

from tests.support.feeds import Feed
from tests.support.web import Answer

CALL = {"type": "http", "connection": "shop"}
CHANGED = [{"id": "all", **CALL, "path": "all"}, {"id": "changed", "type": "only_changed", "from": "all", "key": "id"}]


def feed_of(api, server, *steps):
    api.put("/connections/shop", {"type": "http", "name": "Shop", "base_url": server.url})
    return Feed(api, [*CHANGED, *steps])


def passed(engine, feed):
    run = feed.submit()
    engine.work()
    assert feed.run(run)["status"] == "succeeded"
    return feed.run(run)["steps"][1]["records"]


def test_a_record_that_was_refused_is_sent_by_the_next_run_and_then_no_more(api, engine, server):
    server.on("GET /all", [{"id": 1}, {"id": 2}, {"id": 3}])
    server.on("POST /in", {}, Answer(status=422), {})
    send = {"id": "send", **CALL, "method": "POST", "path": "in", "from": "changed", "on_error": "set_aside"}
    feed = feed_of(api, server, send)
    assert [passed(engine, feed) for _ in range(3)] == [3, 1, 0]
    assert [request.json["id"] for request in server.requests if request.path == "/in"] == [1, 2, 3, 2]


def test_so_is_a_record_whose_reply_was_set_aside(api, engine, server):
    server.on("GET /all", [{"id": 1}, {"id": 2}])
    server.on("GET /price", {"price": "5"}, {"price": "on request"}, {"price": "7"})
    ask = {"id": "ask", **CALL, "path": "price", "from": "changed"}
    convert = {"id": "convert", "type": "map", "from": "ask", "fields": {"price": "{{ row.price | number }}"}}
    feed = feed_of(api, server, ask, convert | {"on_error": "set_aside"})
    assert [passed(engine, feed) for _ in range(3)] == [2, 1, 0]
