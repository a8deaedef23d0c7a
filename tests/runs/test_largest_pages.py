"""Every list of the API gives a full page at its largest limit."""

import pytest

from benchmarks import history
from console.accounts.models import User
from console.connections.models import Connection
from console.integrations.labels.models import Label
from console.runtimes import Runtime
from schedules.models import Schedule
from tests.support.addresses import addresses

MOST = 1000


def copies(model, *unique):
    first = model.objects.order_by("pk").values().last()
    del first["id"]
    return model.objects.bulk_create(model(**first | dict.fromkeys(unique, f"n{n}")) for n in range(MOST))


@pytest.mark.slow
def test_each_list_answers_when_its_items_have_nothing_in_common(engine, api):
    history.seed(MOST + 50, 1)
    for schedule, user in zip(Schedule.objects.order_by("pk"), copies(User, "username"), strict=False):
        Schedule.objects.filter(pk=schedule.pk).update(run_as=user)
    copies(Connection, "code", "name")
    copies(Runtime, "code")
    copies(Label, "key", "name")
    paged = {
        path
        for path, operations in api.client.get("/api/v1/openapi.json").json()["paths"].items()
        if any(parameter["name"] == "limit" for parameter in operations.get("get", {}).get("parameters", []))
    }
    lengths = {}
    for address in addresses(1):
        if address.startswith("/api/") and "export" not in address:
            reply = api.client.get(f"{address}{'&' if '?' in address else '?'}limit={MOST}")
            if reply.status_code == 200 and not reply.streaming and "json" in reply["Content-Type"]:
                lengths[address] = len(reply.json().get("items", ()))
    assert {path for path in paged if "{" not in path} <= {address.partition("?")[0] for address in lengths}
    for name in ("runs", "integrations", "future-runs", "users", "connections", "runtimes"):
        assert lengths[f"/api/v1/{name}"] == MOST
