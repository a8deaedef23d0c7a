from html.parser import HTMLParser
from urllib.parse import urlencode

import pytest
from django.core.cache import cache

from console.integrations.models import Integration
from tests.support.clients import HTMX
from tests.support.databases import scratch_database


class FormValues(HTMLParser):
    """What a browser would send for a page's inputs, and the options of its lists."""

    def __init__(self, html):
        super().__init__()
        self.values, self.options, self.open = {}, {}, None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        name = attributes.get("name")
        if tag == "input" and name and attributes.get("type") == "checkbox":
            self.values.setdefault(name, []).extend([attributes.get("value", "on")] * ("checked" in attributes))
        elif tag == "input" and name:
            value = attributes.get("value", "")
            self.values.setdefault(name, []).append(value if attributes.get("type") else value.replace("\n", ""))
        elif tag in ("select", "textarea"):
            self.open, self.values[name] = (tag, name), []
        elif tag == "option" and self.open:
            self.options.setdefault(self.open[1], []).append(attributes["value"])
            if "selected" in attributes or not self.values[self.open[1]]:
                self.values[self.open[1]] = [attributes["value"]]

    def handle_data(self, text):
        if self.open and self.open[0] == "textarea":
            self.values[self.open[1]] = [text.removeprefix("\n").replace("\n", "\r\n")]

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self.open = None


class Designer:
    """The designer's page, used as a browser uses it."""

    def __init__(self, client, api):
        self.client, self.api = client, api

    def load(self, *steps, at="", **flow):
        self.api.put("/integrations/FEED", {"name": "Feed", "steps": list(steps), **flow})
        return self.open(at)

    @property
    def stored(self):
        return Integration.objects.get(code="FEED")

    @property
    def steps(self):
        return self.stored.draft["steps"]

    def open(self, at=""):
        return self._show(self.client.get(self._url("", at=at), headers=HTMX))

    def change(self, changes=(), **button):
        data = self.form.values | {name: [value] for name, value in dict(changes).items()}
        return self._show(self.client.post(self._url("save/", **button), data, headers=HTMX))

    def ask(self, action, **query):
        return self.client.get(self._url(f"{action}/", **query), headers=HTMX, follow=True).text

    def act(self, action, data=(), **query):
        url = self._url(f"{action}/", edition=self.form.values["edition"][0], **query)
        response = self.client.post(url, dict(data), headers=HTMX)
        if onward := response.headers.get("HX-Redirect"):
            response = self.client.get(onward, headers=HTMX)
        return self._show(response)

    def _url(self, action, **query):
        return f"/integrations/FEED/design/{action}?{urlencode(query)}"

    def _show(self, response):
        self.status, self.html = response.status_code, response.text
        if self.status == 200:
            self.form = FormValues(self.html)
        return self.html


@pytest.fixture
def designer(pages, api):
    cache.clear()
    return Designer(pages, api)


@pytest.fixture
def erp(api, tmp_path):
    with scratch_database("sqlite", tmp_path) as database:
        database("create table suppliers (id integer primary key, name text, amount text, updated_at timestamp)")
        database("insert into suppliers values (1, 'Acme', '12', '2020-01-01 08:00:00'), (2, '<b>Bolt', '7', null)")
        api.put("/connections/erp", database.document(name="ERP"))
        yield database


READ = {"id": "read", "type": "sql_query", "connection": "erp", "sql": "select * from suppliers"}
