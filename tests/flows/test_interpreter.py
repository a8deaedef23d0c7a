from decimal import Decimal

from tests.support.flows import NOW, FakeHost, run

SUPPLIERS = [
    {"id": "changed", "type": "only_changed", "from": "suppliers", "key": ["id"]},
    {
        "id": "rows",
        "type": "map",
        "from": "changed",
        "fields": {"name": "{{ row.name | upper }}", "n": "{{ row.id * 1.5 }}"},
    },
    {
        "id": "each",
        "type": "for_each",
        "from": "rows",
        "steps": [{"id": "say", "type": "message", "text": "Sent {{ row.name }}"}],
    },
    {"id": "remember", "type": "assign", "parameter": "lastRunTime", "value": "{{ run.started_at }}"},
]
LAST_RUN = [{"name": "lastRunTime", "type": "datetime"}]


def test_the_supplier_flow_passes_each_supplier_once():
    host = FakeHost()
    acme, birch = {"id": 1, "name": "Acme"}, {"id": 2, "name": "Birch"}
    first = run(SUPPLIERS, host, parameters=LAST_RUN, suppliers=[acme])
    second = run(SUPPLIERS, host, parameters=LAST_RUN, suppliers=[acme, birch])

    assert first.records("rows") == [{"name": "ACME", "n": Decimal("1.5")}]
    assert second.report("say").detail == "Sent BIRCH"
    assert host.parameters == {"lastRunTime": NOW}
