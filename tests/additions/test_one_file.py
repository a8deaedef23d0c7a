import sys
from pathlib import Path

import pytest

from tests.support.feeds import Feed
from tests.support.installation import migrated
from tests.support.web import WebServer


@pytest.mark.slow
def test_additions_reach_the_pages_and_the_api(tmp_path):
    command, root = [sys.executable, "-m", "tests.additions"], str(Path(__file__).parents[2])
    with migrated(tmp_path / "home", command=command, PYTHONPATH=root) as installation:
        api = installation.administrator()
        installation.serve("web")

        schemas = api.get("/openapi.json")["components"]["schemas"]
        assert {"Greet", "GuestBook"} <= set(schemas)
        assert all("pair_sign" in schemas[name]["properties"] for name in ("ReadFiles", "WriteFile", "ReplyReading"))
        book = {"type": "guest_book", "guests": ["Ada", "Grace"]}
        assert api.put("/connections/book", book, status=422)["detail"] == "key: This is required."
        assert "key" not in api.put("/connections/book", book | {"key": "under the mat"})
        assert api.post("/connections/book/test")["message"] == "It lists 2 guests."

        feed = Feed(api, [{"id": "greet", "type": "greet", "connection": "book", "greeting": "Hello"}])
        assert feed.post("try")["steps"][0]["records"] == [{"text": "Hello, Ada"}, {"text": "Hello, Grace"}]

        with WebServer() as board:
            board.on("*", {})
            api.put("/connections/board", {"type": "notice_board", "webhook_url": f"{board.url}/pin"})
            api.post("/connections/board/test")
            assert [list(request.json) for request in board.requests] == [["notice"]]
        Feed(api, [{"id": "tell", "type": "notify", "connection": "board", "text": "Hello"}], code="TELL")
        api.post("/alert-rules", {"name": "Failures", "conditions": ["failed"], "connection": "board"})

        api.put("/connections/tray", {"type": "tray", "place": str(tmp_path)})
        copying = api.post("/templates/copy-new-files/use", {"source": "tray", "to": "tray", "folder": "copies"})
        assert api.post(f"/integrations/{copying['integration']['code']}/activate")["active"]

        reading = {"id": "read", "type": "read_files", "connection": "tray", "pattern": "*", "format": "pairs"}
        Feed(api, [reading | {"pair_sign": ":"}], code="PAIRS")

        with installation.signed_in() as browser:
            assert "Guest book" in browser.get("/connections/-/new/").text
            assert "Key to the book" in browser.get("/connections/book/").text
            designer = browser.get("/integrations/FEED/design/", params={"at": "steps.0"}).text
            assert "Greet the guests" in designer
            assert "What to say" in designer
            designer = browser.get("/integrations/PAIRS/design/", params={"at": "steps.0"}).text
            assert "Name and value pairs" in designer
            assert "Sign in a pair" in designer
