from functools import partialmethod
from urllib.parse import quote

from django.test import Client

from console.accounts import tokens, users
from console.common import exactjson

PASSWORD = "correct horse battery"
HTMX = {"HX-Request": "true"}


def add_user(name, *roles, **fields):
    return users.add(users.NewUser(username=name, roles=list(roles), password=PASSWORD, **fields), by=None)


def signed_in(user):
    client = Client()
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    return client


class Api:
    """Calls the API as one user and returns the reply's JSON. It must be a success, or have the given `status`."""

    def __init__(self, user, purpose="tests"):
        self.client = Client(headers={"Authorization": f"Bearer {tokens.issue(user, purpose, by=None)}"})

    def call(self, method, path, body=None, *, status=None):
        code, content = self.send(method, f"/api/v1{path}", b"" if body is None else exactjson.encode(body))
        assert code == status if status else 200 <= code < 300, (code, content)
        return exactjson.decode(content) if content else None

    def post_form(self, path, fields, *, status=201):
        """As multipart, which is how files are sent."""
        response = self.client.post(f"/api/v1{path}", fields)
        assert response.status_code == status, response.content
        return exactjson.decode(response.content)

    def send(self, method, path, content):
        response = self.client.generic(method, path, content, "application/json")
        return response.status_code, response.getvalue()

    def every(self, path):
        """The items of all the pages of a list. `path` has a query."""
        pages = [self.get(f"{path}&limit=1000")]
        while cursor := pages[-1]["next"]:
            pages.append(self.get(f"{path}&limit=1000&cursor={quote(cursor)}"))
        return [item for page in pages for item in page["items"]]

    get = partialmethod(call, "GET")
    post = partialmethod(call, "POST")
    put = partialmethod(call, "PUT")
    patch = partialmethod(call, "PATCH")
    delete = partialmethod(call, "DELETE")
