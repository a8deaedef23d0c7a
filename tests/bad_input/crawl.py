"""A sound call of each page in the URL table, and of each form and button on those pages."""

import re
from collections import deque
from contextlib import contextmanager
from dataclasses import replace
from html.parser import HTMLParser
from unittest.mock import patch
from urllib.parse import parse_qs, urljoin, urlsplit

from django.http import QueryDict
from django.urls import Resolver404, URLPattern, get_resolver, resolve

from tests.bad_input.trials import CONNECTS, Call
from tests.bad_input.world import FLOW, SCHEDULE, SOON


def routes(resolver=None, prefix=""):
    for entry in (resolver or get_resolver()).url_patterns:
        if isinstance(entry, URLPattern):
            yield _braced(prefix + str(entry.pattern))
        elif entry.namespace != "api":
            yield from routes(entry, prefix + str(entry.pattern))


def plain_calls(world):
    for route in routes():
        if not CONNECTS.search(route):
            yield Call("GET", route, world.parts_of(route, re.findall(r"{(\w+)}", route)))


def crawl(world, trials):
    """The calls, each with every field that its view was seen to look for."""
    waiting, seen = deque(plain_calls(world)), set()
    plain_posts = [replace(call, method="POST") for call in waiting]
    while waiting or plain_posts:
        call = waiting.popleft() if waiting else plain_posts.pop()
        is_covered = call.method == "POST" and not call.form and any(key[:2] == ("POST", call.route) for key in seen)
        if _kind(call) in seen or (is_covered and not call.query) or _connects(call):
            continue
        seen.add(_kind(call))
        with trials.undone(), _fields_read() as read:
            response = trials.check(call)
        if response and response.status_code != 405:
            query, form = (read.get(id(getattr(response.wsgi_request, part)), {}) for part in ("GET", "POST"))
            form.pop("test", None)
            # What htmx adds from elsewhere on the page.
            form |= {name: [value] for name, value in world.unseen.items() if name in form or name in query}
            yield replace(call, query=query | call.query, form=form | call.form if call.method == "POST" else {})
            if call.method == "GET" and response.get("Content-Type", "").startswith("text/html"):
                waiting.extend(_Page(response.text, call.address, world).calls())


def _kind(call):
    variety = [
        call.parts.get("type_name"),
        call.parts.get("slug"),
        *call.query.get("at", []),
        *call.query.get("do", []),
    ]
    query = frozenset(name for name in call.query if name != "runtime")
    return call.method, call.route, query, frozenset(call.form), *variety


def _connects(call):
    return CONNECTS.search(call.route) or "test" in call.form or "try" in call.query.get("do", [])


def _braced(route):
    return "/" + re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", route)


@contextmanager
def _fields_read():
    read = {}

    def spy(method):
        def spying(self, name, *rest, **more):
            read.setdefault(id(self), {})[name] = []
            return method(self, name, *rest, **more)

        return spying

    with patch.multiple(QueryDict, __getitem__=spy(QueryDict.__getitem__), getlist=spy(QueryDict.getlist)):
        yield read


class _Page(HTMLParser):
    """Finds what a browser could send from a page, with the empty fields filled in."""

    def __init__(self, html, address, world):
        super().__init__()
        self.address, self.world, self.found = address, world, []
        self.fields, self.files, self.open = {}, {}, None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "form":
            self.fields, self.files = {}, {}
        if "hx-post" in given or given.get("method") == "post":
            self.found.append(("POST", given.get("hx-post") or given.get("action", ""), self.fields, self.files))
        elif target := given.get("hx-get") or (tag == "a" and given.get("href")):
            self.found.append(("GET", target, self.fields if "hx-include" in given or tag == "form" else {}, {}))
        if tag == "option" and self.open and ("selected" in given or not any(self.fields[self.open])):
            self.fields[self.open] = [given.get("value", "")]
        elif tag in ("input", "select", "textarea") and (name := given.get("name")):
            self.open = name if tag != "input" else None
            self._fill(name, given)

    def _fill(self, name, given):
        values, kind = self.fields.setdefault(name, []), given.get("type")
        if kind == "file":
            self.files[name] = SCHEDULE if "/schedule/" in self.address else FLOW | {"code": "NEW"}
        elif kind in ("checkbox", "radio"):
            values += [given.get("value", "on")] * ("checked" in given or name == "roles")
        elif given.get("value") or kind == "hidden":
            values.append(given.get("value") or "")
        elif not self.open:
            by_kind = {"datetime-local": SOON, "date": SOON[:10], "time": "09:00", "number": "5"}
            known = "cy" if name == "username" else self.world.values.get(name, "")
            values.append(str(known) or by_kind.get(kind) or given.get("placeholder") or "")

    def handle_data(self, data):
        if self.open and self.lasttag == "textarea":
            self.fields[self.open] = [data.removeprefix("\n")]

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self.open = None
        elif tag == "form":
            self.fields, self.files = {}, {}

    def calls(self):
        for method, target, fields, files in self.found:
            address = urlsplit(urljoin(self.address, target))
            try:
                match = resolve(address.path)
            except Resolver404:
                continue
            if match.namespace != "api":
                call = Call(method, _braced(match.route), match.kwargs, parse_qs(address.query), files=files)
                yield replace(call, form=fields) if method == "POST" else replace(call, query=call.query | fields)
