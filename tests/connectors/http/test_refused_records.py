"""A record counts as sent only if the service took it, whatever the status of the reply."""

import pytest

from console.flows.checks.survey import problems
from console.flows.web.vendors import PRESETS
from tests.connectors.http.conftest import Bench
from tests.support.vendors import Salesforce
from tests.support.web import Answer

ROWS = [{"id": number} for number in range(1, 4)]
UPSERT = PRESETS["Salesforce: add or update records"]
ACCOUNTS = [{"External_Id__c": str(number), "Name": "" if number in (1, 200) else "Acme"} for number in range(202)]


@pytest.mark.parametrize("condition", ["{{ row.success }}", "row.errors is empty", None])
def test_salesforce_refuses_some_records_of_a_batch(condition):
    with Salesforce() as salesforce:
        bench, fields = Bench(salesforce.connection), UPSERT | {"succeeded_if": condition}
        failure = bench.failure(ACCOUNTS, **fields)
        assert failure.message.startswith("Record 2: The service refused it")
        assert "Required fields" in failure.detail
        assert bench.report.records == len(salesforce.accounts) == 199
        assert len(bench.records(ACCOUNTS, **fields, on_error="set_aside")) == 200
    assert [record["External_Id__c"] for record in bench.host.set_aside("step")] == ["1", "200"]
    assert bench.report.records == len(salesforce.accounts) == 200


@pytest.mark.parametrize(
    "reply",
    [
        {"success": False},
        {"ok": False, "error": "invalid_auth"},
        {"status": "error"},
        {"errors": True, "items": [{"index": {}}]},
        {"data": None, "errors": [{"message": "No"}]},
        {"error": {"code": 17}},
        {"accepted": 2, "failedCount": 1},
        {"results": [{"success": False, "errors": ["No"]}]},
        "<s:Envelope><s:Body><s:Fault><faultcode/></s:Fault></s:Body></s:Envelope>",
    ],
    ids=str,
)
@pytest.mark.parametrize("batch", [None, 3])
def test_the_usual_signs_of_failure_count_unless_success_is_described(server, bench, reply, batch):
    server.on("*", reply)
    assert "succeeded_if" in bench.failure(ROWS, method="POST", batch=batch).message
    assert not bench.report.records
    assert not bench.run(ROWS, method="POST", batch=batch, succeeded_if="true").failure


@pytest.mark.parametrize(
    "reply",
    [
        {"success": True, "errors": [], "failed": 0},
        {"error": None, "status": 201},
        {"error": {"code": 0, "message": "Fine"}},
        {"id": 1, "ok": False},
        {"done": False, "total": 900},
        {"results": [{"status": "failed", "error": "An old one"}]},
    ],
    ids=str,
)
def test_a_reply_that_tells_of_no_failure_passes(server, bench, reply):
    server.on("*", reply)
    assert bench.records([{"ok": False}], method="POST") == [reply]


def test_a_list_that_comes_with_a_failure_is_not_an_empty_one(server, bench):
    server.on("*", {"success": False, "items": []})
    assert "failure at “success”" in bench.failure(records="items").message
    server.on("*", Answer(status=202))
    assert "not ready" in bench.failure().message
    server.on("*", {"items": (logins := [{"success": False, "error": "Wrong password"}])})
    assert bench.records(records="items") == logins
    assert bench.records(method="POST", records="items", paging={"kind": "link_header"}) == logins
    for reply in [logins, logins[0], {"job_id": 7, "status": "failed", "errors": 1, "items": logins}]:
        server.on("*", reply)
        assert bench.records(records="items" * ("items" in reply)) == logins


@pytest.mark.parametrize("reply", [[], [{"done": True}] * 2, [{"done": True}, {"done": False}], [{"other": 1}] * 3])
def test_results_that_do_not_account_for_a_batch_fail_the_step(server, bench, reply):
    server.on("*", reply)
    assert bench.failure(ROWS, method="POST", batch=3, succeeded_if="row.done", on_error="set_aside")
    assert bench.report.records == 0
    assert [each.fate for each in bench.host.failed_records.rejections] == ["unknown"] * 3


def test_only_the_condition_on_the_reply_has_a_row_in_a_batch():
    read = {"id": "read", "type": "http", "connection": "it", "succeeded_if": "row.ok"}
    send = {"id": "send", "type": "http", "connection": "it", "from": "read", **UPSERT, "path": "{{ row.id }}"}
    assert [problem.field for problem in problems({"name": "It", "steps": [read, send]})] == ["steps.1.path"]


def test_a_spent_allowance_is_no_records_fault(server, bench):
    server.on("*", {}, Answer([{"errorCode": "REQUEST_LIMIT_EXCEEDED"}], 403))
    assert "allowance" in bench.failure(ROWS, method="POST", on_error="set_aside").message
    assert (bench.report.set_aside, len(server.requests)) == (0, 2)
    server.on("*", Answer(status=403, headers={"Retry-After": "9"}), ROWS)
    assert (bench.records(), bench.control.slept) == (ROWS, [9])


@pytest.mark.parametrize("method", ["PATCH", "GET"])
def test_an_id_that_matches_several_is_the_records_fault(server, bench, method):
    server.on("*", {}, Answer(["/a", "/b"], 300, {"Location": "/api/a"}), {})
    bench.records(ROWS, method=method, on_error="set_aside")
    [aside] = bench.host.set_aside("step")
    assert (aside["id"], "More than one" in aside["cause"]) == (2, True)


@pytest.mark.parametrize(
    ("fields", "ids", "said"),
    [
        ({"if_missing": "keep"}, [1, 2, 3], "Kept 1 record"),
        ({"if_missing": "drop"}, [1, 3], "Dropped 1 record"),
        ({"on_error": "set_aside"}, [1, 3], "Set aside 1 record"),
        ({"method": "PUT"}, [1, 2, 3], ""),
    ],
)
def test_a_record_for_which_nothing_comes_back_is_accounted_for(server, bench, fields, ids, said):
    server.on("*", lambda request: [] if request.path.endswith("2") else [{"name": "Ada"}])
    call = {"path": "{{ row.id }}", "keep_fields": True}
    assert bench.failure(ROWS, **call).message.startswith("Record 2: The service found nothing")
    assert [record["id"] for record in bench.records(ROWS, **call, **fields)] == ids
    assert bench.report.message.startswith(said)
