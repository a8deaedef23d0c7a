from tests.support.clients import HTMX


def test_a_connection_names_the_rules_that_send_through_it(desk, pages):
    desk.rule(name="Night shift")
    assert "1 alert rule" in pages.get("/connections/").text
    assert "Night shift" in pages.get("/connections/chat/").text
    dialog = pages.get("/connections/chat/delete/", headers=HTMX).text
    assert "is in use" in dialog
    assert "Night shift" in dialog


def test_deleting_an_integration_says_that_its_rules_go_too(desk, feed, pages):
    desk.rule(name="Night shift", integration="FEED")
    assert "Its alert rule is deleted too: “Night shift”." in pages.get("/integrations/FEED/delete/", headers=HTMX).text
