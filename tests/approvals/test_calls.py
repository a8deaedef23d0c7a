"""What is applied after approval is what the same request does where none is needed."""

from datetime import date
from decimal import Decimal

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from console.accounts import users
from console.audit.gate import ApprovalNeeded
from console.common import exactjson
from console.common.validation import parse
from console.tables.changes import Edit
from console.tables.files import ImportedRows
from console.tables.models import Row
from runs.approvals import calls
from runs.operations.approvals import proposing
from runs.operations.schedules import editing as schedules
from runs.operations.tables import editing as tables
from runs.processes import retention
from schedules.recurrence.definition import Definition
from tests.support.feeds import Feed

SCHEDULES = [
    {"rules": [{"kind": "cron", "expression": "0 9 * * 1"}], "from": "2027-02-01T08:00", "until": "2028-01-01T00:00"},
    {"rules": [{"kind": "once", "at": "2027-02-01T08:00"}], "time_zone": "Asia/Tokyo", "retries": 2},
    {"rules": [{"kind": "ical", "expression": "FREQ=DAILY"}], "deadline": {"at": "17:30"}, "day_starts_at": "06:00"},
    {"rules": [{"kind": "ical", "expression": "FREQ=DAILY"}], "wait_for": [{"connection": "in", "pattern": "*.csv"}]},
]


@pytest.mark.parametrize("document", SCHEDULES)
def test_a_schedule_reads_back_as_it_was(document):
    definition = parse(Definition, document)
    [stored] = calls.StoredCall.of(schedules.save, {"definition": definition}).arguments.values()
    assert calls._restored(schedules.save, "definition", *exactjson.decode(exactjson.encode(stored))) == definition


def approve_call(company, operation, *args, **kwargs):
    with pytest.raises(ApprovalNeeded) as needed:
        operation(*args, **kwargs, by=(dev := users.named("dev")))
    company.approve(f"/changes/{proposing.propose(needed.value, proposing.Grounds(), by=dev).pk}")


def test_an_imported_sheet_and_the_grid_keep_their_values(company):
    columns = [{"name": "id"}, {"name": "rate", "type": "number"}, {"name": "day", "type": "date"}]
    company.dev.put("/tables/rates", {"name": "Rates", "columns": columns})
    Feed(company.dev, [{"id": "read", "type": "read_table", "table": "rates"}], code="READ", activate=False)
    company.approved("POST", "/integrations/READ/activate")

    record = {"id": "007", "rate": Decimal("0.1000000000000000001"), "day": date(2027, 1, 31)}
    approve_call(
        company, tables.import_rows, "rates", ImportedRows("r.xlsx", list(record), [record], [2]), replace=True
    )
    assert company.dev.get("/tables/rates")["rows"] == [record | {"day": "2027-01-31"}]
    approve_call(company, tables.edit_rows, "rates", [Edit(Row.objects.get().pk, {"2": "5"})])
    assert company.dev.get("/tables/rates")["rows"][0]["rate"] == 5


def test_an_upload_is_immediate_and_with_typed_values_is_kept_until_approved(company, engine):
    Feed(company.dev, code="LOAD", activate=False, parameters=[{"name": "f", "type": "file"}, {"name": "p"}])
    company.approved("POST", "/integrations/LOAD/activate")
    company.dev.post_form("/integrations/LOAD/runs", {"f": SimpleUploadedFile("a.csv", b"id\n1\n")})
    fields = {"f": SimpleUploadedFile("b.csv", b"id\n2\n"), "parameters.p": "typed"}
    change = company.dev.post_form("/integrations/LOAD/runs", fields, status=202)["change"]["id"]

    engine.move_to("09:00", days=3)
    list(retention.prune())
    company.approve(f"/changes/{change}")
    run = company.dev.get("/runs?integration=LOAD")["items"][0]["id"]
    assert company.dev.send("GET", f"/api/v1/runs/{run}/files/f", b"") == (200, b"id\n2\n")
