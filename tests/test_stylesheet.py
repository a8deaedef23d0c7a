from pathlib import Path

ADDRESS = "/static/css/tickwell.css"
PARTS = Path(__file__).parents[1] / "static/css"


def test_one_reply_holds_every_part_with_the_tokens_first(client):
    reply = client.get(ADDRESS)
    places = {part.name: reply.content.find(part.read_bytes()) for part in PARTS.iterdir()}

    assert reply["Content-Type"] == "text/css; charset=utf-8"
    assert [name for name, place in places.items() if place < 0] == ["tickwell.css"]
    assert places["tokens.css"] < places["base.css"] < places["print.css"]
    assert b"@import" not in reply.content


def test_a_browser_that_has_it_is_not_sent_it_again(client):
    again = client.get(ADDRESS, headers={"If-None-Match": client.get(ADDRESS)["ETag"]})
    assert (again.status_code, again.content, again["Cache-Control"]) == (304, b"", "public, max-age=60")
    assert client.get(ADDRESS, headers={"If-None-Match": '"earlier"'}).status_code == 200
