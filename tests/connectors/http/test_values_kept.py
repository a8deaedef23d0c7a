"""Neither hiding a secret nor adding a reply's fields changes a record's values unseen."""

from decimal import Decimal

import pytest

from tests.support.web import Answer

PASSWORD = "Riverside"


@pytest.fixture
def bench(bench_with):
    return bench_with(auth={"kind": "basic", "username": "ada", "password": PASSWORD})


@pytest.mark.parametrize(
    "reply",
    [
        [{"street": "1 Riverside Drive"}],
        [{"sites": [{"street": "Riverside"}]}],
        Answer("id,street\n1,Riverside\n", headers={"Content-Type": "text/csv"}),
    ],
)
def test_data_that_holds_a_secret_is_not_passed_on_changed(server, bench, reply):
    server.on("*", reply)
    assert "secrets at “street”" in bench.failure().message
    assert PASSWORD not in bench.everything_said
    assert not bench.run(method="PUT").failure


def test_a_secret_that_is_only_echoed_is_hidden(server, bench):
    record = {"self": "/1?key={}", "api_token": "{}", "card": "•••• 4242"}
    server.on("*", {"asked_by": PASSWORD, "items": [{name: text.format(PASSWORD) for name, text in record.items()}]})
    assert bench.records(records="items") == [{name: text.format("•••") for name, text in record.items()}]


def test_a_reply_replaces_a_records_own_value_only_if_that_is_chosen(server, bench):
    server.on("*", {"id": 7, "name": "Acme"})
    orders = [{"id": 1001, "name": ""}]
    assert "different values for “id”" in bench.failure(orders, keep_fields=True).message
    assert bench.records(orders, keep_fields=True, if_different="keep") == [{"id": 1001, "name": "Acme"}]
    assert bench.records(orders, keep_fields=True, if_different="replace") == [{"id": 7, "name": "Acme"}]
    assert bench.failure(orders, method="POST", keep_fields=True)
    assert bench.report.records == 1


def test_values_that_agree_need_no_choice(server, bench):
    server.on("*", reply := {"id": 7, "total": Decimal("12.5"), "paid": True})
    assert bench.records([{"id": "007", "total": "12.50", "paid": "true"}], keep_fields=True) == [reply]
