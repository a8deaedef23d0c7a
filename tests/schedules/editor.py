"""The editor's form, read from the page and posted as a browser would post it."""

import html
import re
from html.parser import HTMLParser

from django.utils.html import strip_tags

from tests.support.clients import HTMX

EDIT = "/integrations/FEED/schedule/edit/"


class Controls(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.values, self.select, self.textarea = {}, None, None
        self.feed(re.sub(r"\r\n?", "\n", page))

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        name = attrs.get("name")
        if tag == "input" and attrs.get("type") in ("checkbox", "radio"):
            self.values.setdefault(name, []).extend([attrs.get("value", "on")] * ("checked" in attrs))
        elif tag == "input":
            self.values.setdefault(name, []).append(attrs.get("value", "").replace("\n", ""))
        elif tag == "select":
            self.select = name
        elif tag == "option" and ("selected" in attrs or self.select not in self.values):
            self.values[self.select] = [attrs["value"]]
        self.textarea = name if tag == "textarea" else None

    def handle_data(self, data):
        if self.textarea:
            self.values[self.textarea] = [data.removeprefix("\n").replace("\n", "\r\n")]
            self.textarea = None


def words_of(response):
    assert response.status_code == 200, response.text
    return " ".join(html.unescape(strip_tags(response.text)).split())


class Editor:
    def __init__(self, client):
        self.client = client
        self.page = client.get(EDIT)
        self.values = Controls(self.page.text).values

    def rule(self, number=0, **values):
        """Fills in a rule. `simple__rows` is the field `rows` on the Simple tab."""
        key = self.values["rule"][number]
        return self.fill(**{f"rule-{key}-{name.replace('__', '-')}": value for name, value in values.items()})

    def fill(self, **values):
        assert values.keys() <= self.values.keys()
        self.values |= values
        return self

    def post(self, action, **extra):
        return self.client.post(f"{EDIT}{action}/", self.values | extra, headers=HTMX)

    def faults(self):
        """Each fault that Save shows, by the end of its control's name."""
        found = re.findall(r'data-control="([^"]+)">.*?<span>(.*?)</span>', self.post("save").text)
        return {control.rpartition("-")[2]: html.unescape(message) for control, message in found}

    def save(self, **extra):
        reply = self.post("save", confirmed="yes", **extra)
        assert reply.headers.get("HX-Redirect") == "/integrations/FEED/schedule/", words_of(reply)
