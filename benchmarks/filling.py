"""Fills the pages that run history alone leaves empty, in proportion to the integrations that `history` seeded.

python -m benchmarks.filling
"""

from datetime import timedelta
from itertools import pairwise
from typing import Any

import django

if __name__ == "__main__":
    django.setup()

from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection, transaction
from django.utils import timezone

from benchmarks.history import STEP
from benchmarks.seeding import like
from console.accounts.models import User
from console.audit.gate import ApprovalNeeded
from console.common.validation import parse
from console.db import bulk
from console.flows.definition import Flow
from console.integrations import activation, deployments, programs
from console.integrations.models import Deployment, Version
from console.runtimes import Runtime
from console.tables.documents import RowsDocument, TableDocument
from console.uploads import store as uploads
from runs.approvals.models import ChangeState
from runs.failed_records.models import UNSETTLED, FailedRecord, Happening, ItemState
from runs.models import Run, Status
from runs.operations.approvals import proposing
from runs.operations.tables import editing as tables
from runs.waiting import conditions
from runs.waiting.models import Dependency
from schedules.models import Revision

CHAIN = 5
STATES = [ItemState.OPEN, ItemState.DISMISSED, *[ItemState.DELIVERED] * 3] * 4 + [ItemState.UNKNOWN]


def fill() -> None:
    ada, count = User.objects.earliest("id"), Deployment.objects.count()
    _add_waits(chain(max(count // 10, CHAIN)))
    _add_record_counts()
    _add_failed_records(count * 10)
    _add_tables(ada, count)
    _add_changes(ada, count // 2)
    upload = uploads.add(SimpleUploadedFile("prices.csv", b"code,price\n" + b"A1,9.50\n" * count), by=ada)
    bulk.insert([like(upload, integration_code=f"FEED_{n % 100}", parameter="file") for n in range(count)])


def chain(count: int) -> list[Revision]:
    """Joins schedules that are due one after another, in chains that end in a deadline. Returns those that wait."""
    daily = Revision.objects.filter(runtime_code="default").exclude(integration_code="FEED_0")
    revisions, waiting = list(daily.order_by("deployment__schedule__next_due_at", "pk")), []
    step = max(len(revisions) // max(count, 1), 1) * CHAIN
    for first in range(0, len(revisions) - CHAIN + 1, step) if count else ():
        links = revisions[first : first + CHAIN]
        for before, revision in pairwise(links):
            revision.definition["wait_for"] = [{"integration": before.integration_code, "match": "latest"}]
        links[-1].definition["deadline"] = {"after_minutes": 120}
        waiting += links[1:]
    bulk.update(waiting, ["definition"])
    bulk.insert([Dependency(deployment_id=each.deployment_id, integration_code=_awaited(each)) for each in waiting])
    return waiting


def _awaited(revision: Revision) -> str:
    return revision.definition["wait_for"][0]["integration"]


def _add_waits(waiting: list[Revision]) -> None:
    """The latest runs of a tenth of them are still held back."""
    for revision in waiting[::10]:
        run = Run.objects.filter(deployment=revision.deployment_id, trigger="schedule").latest("due_at")
        unmet = conditions.RunCondition(_awaited(revision), "latest", "", run.due_at, run.due_at, reason="It failed.")
        run.status, run.conditions = Status.WAITING, conditions.as_json([unmet])
        run.cause, run.started_at, run.finished_at, run.steps = "", None, None, []
        run.gives_up_at = timezone.now() + timedelta(days=1)
        run.save()


def _add_record_counts() -> None:
    """One in twenty reads records and writes them."""
    versions = list(Version.objects.filter(pk__in=list(Deployment.objects.values_list("version", flat=True))[1::20]))
    for version in versions:
        steps: list[dict[str, Any]] = [
            {"id": "rows", "type": "sql_query", "connection": "erp", "sql": f"select * from table_{version.pk}"},
            {"id": "paid", "type": "filter", "from": "rows", "where": "{{ row.amount > 0 }}"},
            {"id": "hello", "type": "write_file", "from": "paid", "connection": "outbox", "path": "paid.csv"},
        ]
        version.definition["steps"] = steps
        version.digest = programs.digest_of(version.definition)
        parse(Flow, version.definition)
    bulk.update(versions, ["definition", "digest"])
    counts = [100, 90, 90]
    reports = [STEP | {"id": s["id"], "type": s["type"], "records": n} for s, n in zip(steps, counts, strict=True)]
    theirs = Run.objects.filter(deployment__in=Deployment.objects.filter(version__in=versions).values("pk"))
    theirs.filter(status=Status.SUCCEEDED).update(steps=reports)


def _add_failed_records(count: int) -> None:
    """A fifth are FEED_0's, and the others are shared among one integration in fifty."""
    now, owners = timezone.now(), list(Deployment.objects.order_by("pk").values_list("pk", flat=True)[::50])
    runs = [Run.objects.filter(deployment=pk, trigger="schedule").latest("due_at") for pk in owners]
    alike = FailedRecord(step="hello", failed_at=now, failures=1, event_time=now)
    alike.note(Happening.SET_ASIDE, run=runs[0].pk, step="hello", text="The amount is not a number.")
    items = []
    for n in range(count):
        run, state = runs[n // 5 % len(runs) if n % 5 else 0], STATES[n % len(STATES)]
        whose = {"deployment_id": run.deployment_id, "run_id": run.pk, "version_id": run.version_id, "serial": n}
        why = {"cause": f"Field {n % 3} is not a number.", "group": str(n % 3)}
        record = {"id": n, "supplier": f"Supplier number {n}", "amount": "twelve", "iban": f"DE{n:020}"}
        what = {"record": record, "key": f"{n:032x}", "digest": f"{n:032x}"}
        items.append(like(alike, **whose, **why, **what, state=state, settled_at=None if state in UNSETTLED else now))
    bulk.insert(items)
    Deployment.objects.filter(pk__in=owners).update(has_failed_records=True)


def _add_tables(ada: User, count: int) -> None:
    columns = [{"name": "Code"}, {"name": "Name"}, {"name": "Price", "type": "number"}]
    rows = [{"Code": f"{n:07}", "Name": f"Product number {n}", "Price": n % 997} for n in range(count * 5)]
    for code, some in {"products": rows, **{f"list_{n}": rows[:20] for n in range(count // 200)}}.items():
        tables.save(code, parse(TableDocument, {"name": code.title(), "columns": columns, "rows": some}), by=ada)
    for price in range(count // 200 + 1):
        tables.merge_rows("products", parse(RowsDocument, {"rows": [rows[price] | {"Price": -price - 1}]}), by=ada)


def _add_changes(ada: User, count: int) -> None:
    """One in fifty still waits."""
    Runtime.objects.create(code="live", name="Live", time_zone="UTC", needs_approval=True)
    try:
        activation.activate(deployments.find("FEED_0", "live"), activation.Activation(), by=ada)
    except ApprovalNeeded as needed:
        change = proposing.propose(needed, proposing.Grounds(reason="The new price list"), by=ada)
    approved = {"state": ChangeState.APPROVED, "content": "", "decided_by": "user1", "decided_at": timezone.now()}
    bulk.insert([like(change, integrations=[f"FEED_{n}"], **approved if n % 50 else {}) for n in range(1, count)])


if __name__ == "__main__":
    with transaction.atomic():
        fill()
    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")
