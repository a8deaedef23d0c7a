"""Save and test stores only settings that pass."""

from console.connections import store
from tests.connections.test_pages import ADD, TYPED

DOWN = {"host": "down.example", "auth.value": "mistyped"}


def test_settings_that_fail_are_saved_only_if_the_person_insists(api, pages, gadget):
    assert "The test failed, so nothing was saved." in pages.post(ADD, TYPED | DOWN | {"test": ""}).text
    assert api.get("/connections")["items"] == []

    pages.post(ADD, TYPED)
    page = pages.post("/connections/my_gadget/", TYPED | DOWN | {"test": ""}).text
    assert "Save anyway" in page
    assert "mistyped" not in page + str(api.get("/audit"))
    assert store.named("my_gadget").configured().auth.value.get_secret_value() == "s3cret"
    actions = [entry["action"] for entry in api.get("/audit?action=connection")["items"]]
    assert actions == ["connection.failed_test", "connection.add", "connection.failed_test"]

    pages.post("/connections/my_gadget/", TYPED | DOWN)
    assert store.named("my_gadget").configured().auth.value.get_secret_value() == "mistyped"


def test_the_api_tests_first_on_any_runtime_and_keeps_what_the_test_learnt(api, gadget):
    api.put("/runtimes/test", {})
    for query in ("", "runtime=test&"):
        saved = api.put(f"/connections/g?{query}test=true", gadget)
        assert saved["fingerprint"] == "print of one.example"
        refused = api.put(f"/connections/g?{query}test=true", gadget | {"host": "down.example"}, status=422)
        assert refused["detail"].startswith("It refused")
        assert api.get(f"/connections/g?{query}") == saved
