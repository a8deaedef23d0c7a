"""A web service that records which runs called it, and that can keep a run waiting."""

from threading import Event
from uuid import uuid4

from tests.support.feeds import Feed
from tests.support.installation import eventually
from tests.support.web import WebServer

PARAMETERS = [{"name": "runs", "type": "number", "default": 0}, {"name": "held", "type": "boolean", "default": False}]


class Outside(WebServer):
    def __init__(self):
        super().__init__()
        self.released = Event()

    def __exit__(self, *error):
        self.released.set()
        super().__exit__(*error)

    def feed(self, api):
        """Its runs count themselves in a parameter, and then make two calls."""
        code = f"FEED_{uuid4().hex[:8].upper()}"
        api.put(f"/connections/{code.lower()}", {"type": "http", "base_url": self.url})
        call = {"type": "http", "connection": code.lower(), "method": "POST", "timeout": 600}
        steps = [
            {"id": "count", "type": "assign", "parameter": "runs", "value": "{{ params.runs + 1 }}"},
            {"id": "first", **call, "path": "first", "body": {"run": "{{ run.id }}", "held": "{{ params.held }}"}},
            {"id": "second", **call, "path": "second", "body": {"run": "{{ run.id }}", "held": False}},
        ]
        return Feed(api, steps, code=code, parameters=PARAMETERS)

    def hold(self, feed, **submission):
        """Submits a run, and returns when it is inside its first call, where it stays until `released` is set."""
        run = feed.submit(parameters={"held": True}, **submission)
        eventually(lambda: self.calls(run))
        return run

    def calls(self, run):
        return [request.path for request in self.requests if request.json["run"] == run]

    def answer(self, request):
        if request.json["held"]:
            self.released.wait()
        return {}


def ended(feed, run_id, timeout=30):
    return eventually(lambda: (run := feed.run(run_id))["finished_at"] and run, timeout)
