import pytest
from django.db import OperationalError, connection
from ninja.openapi.schema import OpenAPISchema

from console.common import exactjson


@pytest.mark.parametrize(
    ("content", "status", "cause"),
    [
        (b"{", 422, "can't be read as JSON"),
        (b'{"username": "a\\u0000"}', 422, "null character"),
        (b'{"username": "\\ud800"}', 422, "can't be read as JSON"),
        (b"[" * 100_000, 422, "can't be read as JSON"),
        (b'{"locked": 1e999999999}', 422, "more than 1,000 digits"),
        (b"[]", 422, "named fields"),
        (b" " * 3_000_000, 413, "larger than 2 MB"),
    ],
    ids=["cut short", "null", "half a character", "deep", "a huge exponent", "a list", "too large"],
)
def test_a_body_that_cannot_be_read_gets_a_sentence(api, content, status, cause):
    code, reply = api.send("POST", "/api/v1/users", content)
    assert code == status
    assert cause in exactjson.decode(reply)["detail"]


def test_an_unknown_address_answers_in_json(api):
    assert api.get("/nothing", status=404)["errors"] == []


def test_a_wrong_method_answers_in_json(api):
    assert "not DELETE" in api.delete("/roles", status=405)["detail"]


def test_the_docs_load_nothing_from_elsewhere(client):
    assert "https://" not in client.get("/api/v1/docs").text
    assert "/api/v1/users" in client.get("/api/v1/openapi.json").json()["paths"]


def test_a_database_that_does_not_answer_is_a_503(api):
    def refuse(*_):
        raise OperationalError("connection refused")

    api.client.raise_request_exception = False
    with connection.execute_wrapper(refuse):
        assert "database does not answer" in api.get("/runs", status=503)["detail"]


@pytest.mark.parametrize("statement", ["select 1 from nowhere", "selec"])
def test_a_statement_that_the_database_refuses_is_no_outage(api, statement):
    api.client.raise_request_exception = False
    with connection.execute_wrapper(lambda execute, sql, params, *rest: execute(statement, None, *rest)):
        assert "Something went wrong" in api.get("/runs", status=500)["detail"]


def test_no_two_schemas_in_the_docs_share_a_name(client, monkeypatch):
    """The later one would silently stand for both."""
    add, clashes = OpenAPISchema.add_schema_definitions, set()

    def compare(self, definitions):
        clashes.update(name for name, schema in definitions.items() if self.schemas.get(name, schema) != schema)
        add(self, definitions)

    monkeypatch.setattr(OpenAPISchema, "add_schema_definitions", compare)
    assert client.get("/api/v1/openapi.json").json()["components"]["schemas"]
    assert not clashes


def test_the_docs_describe_refusals_proposals_and_files(api):
    document = api.get("/openapi.json")

    def fields(method, path, status):
        schema = document["paths"][f"/api/v1{path}"][method]["responses"][status]["content"]["application/json"]
        return document["components"]["schemas"][schema["schema"]["$ref"].rpartition("/")[2]]["required"]

    assert fields("get", "/runs/{run_id}", "4XX") == list(api.get("/runs/1", status=404))
    api.put("/runtimes/live", {"needs_approval": True})
    proposed = api.put("/runtimes/live", {"time_zone": "Asia/Tokyo"}, status=202)
    assert fields("put", "/runtimes/{code}", "202") == list(proposed)
    assert list(document["paths"]["/api/v1/runs/export"]["get"]["responses"]["200"]["content"]) == ["*/*"]
