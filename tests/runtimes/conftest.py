import pytest

from runs.runtimes import health
from tests.support.feeds import Feed


class FeedOn(Feed):
    """The integration FEED, as it is on one runtime."""

    def __init__(self, api, runtime, *, code="FEED"):
        self.api, self.code, self.path, self.query = api, code, f"/integrations/{code}", f"?runtime={runtime}"

    def post(self, action, body=None, **expected):
        return super().post(action + self.query, body, **expected)

    def get(self, part):
        return super().get(part + self.query)

    def schedule(self, schedule):
        return self.api.put(f"{self.path}/schedule{self.query}", schedule)

    def runs(self):
        return self.api.get(f"/runs{self.query}&integration={self.code}&limit=1000")["items"][::-1]


@pytest.fixture(autouse=True)
def always_fresh(monkeypatch):
    monkeypatch.setattr(health, "CACHE_SECONDS", 0)


@pytest.fixture
def on_test(api):
    """Adds the runtime `test`."""
    api.put("/runtimes/test", {"name": "Testing", "time_zone": "Asia/Tokyo", "own_settings_only": False})
    return FeedOn(api, "test")
