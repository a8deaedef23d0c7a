"""Fills an installation with a past. Run it in that installation's environment:

    python -m benchmarks.history INTEGRATIONS DAYS

Each integration has run daily, and FEED_0 as often as all the others in three hours. Nearly all of that succeeded.
What a filter finds hardest, because it is rare and lies at the far end, happened on the first day only: a user who has
left, a runtime that was retired, and a backfill.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any

import django
import msgspec

if __name__ == "__main__":
    django.setup()

from django.db import connection, transaction
from django.db.models import F, Max
from django.utils import timezone

from benchmarks import seeding
from benchmarks.contenders import MESSAGE
from console.accounts.models import User
from console.accounts.roles import Role
from console.audit import chain
from console.audit.models import Entry, Head
from console.common import exactjson
from console.common.times import iso
from console.common.validation import parse
from console.db import bulk
from console.flows.definition import Flow
from console.integrations import activation, deployments, drafts
from console.integrations.labels import labelling
from console.integrations.models import Deployment, Integration, Version
from console.runtimes import Runtime
from runs.alerts import rules
from runs.alerts.models import Alert
from runs.dashboard.counting import BANDS, quarter_of
from runs.dashboard.models import Streak, Tally
from runs.models import Backfill, Payload, Run
from runs.operations.connections import editing as connections
from runs.runtimes.models import Hold
from runs.seals.batches import Position
from runs.seals.models import Bookmark
from runs.seals.sealed_tables import SEALED_TABLES
from schedules.calendars import saving as calendars
from schedules.models import Revision, Schedule
from schedules.recurrence.calendars.business_days import CalendarDefinition

DAY = 86_400
STEP = {"id": "hello", "type": "message", "status": "succeeded", "depth": 0, "records": None, "set_aside": 0}
STEP |= {"seconds": 0, "wrote": False, "message": "Hello from a feed", "detail": ""}
# One entry in history for each day: when, of what, and how it came about
SLOT = ["place", "second", "deployment", "code", "name", "runtime", "version", "revision", "user_id", "username", "how"]
CHANCE = "((day.first + place) * 7919 % 1009)"  # spreads evenly from 0 to 1008
FATES = [
    (12, "failed", "", "The connection “erp” could not be reached: the server refused it."),
    (20, "failed", "", "Record 17 has no field called “amount”."),
    (21, "interrupted", "", "Its worker stopped answering."),
    (22, "aborted", "", "Aborted by ada."),
    (30, "skipped", "overlap", "Skipped to avoid an overlap: an earlier run had not finished."),
]


def seed(integrations: int, days: int) -> None:
    now = timezone.now().replace(microsecond=0)
    start = now.replace(hour=0, minute=0, second=0) - timedelta(days=days)
    ada = User.objects.earliest("id")
    minutes = [n * 7 % 1440 for n in range(integrations)]
    due_times = [_next(start + timedelta(minutes=minute), DAY, now) for minute in minutes]
    seeding.seed(MESSAGE, due_times)
    every = 60 * min(max(10_000 // integrations, 1), 360)
    _vary(ada, start, every, now)
    _add_runs(_slots(minutes, every), start, days, now)
    _add_the_rare(start)
    _add_totals(now, min(days, 31), integrations)
    _add_alerts(ada)
    _add_trail(start, now, integrations * days // 10)


def _next(first: datetime, every: int, now: datetime) -> datetime:
    return first + timedelta(seconds=((now - first).total_seconds() // every + 1) * every)


def _vary(ada: User, start: datetime, every: int, now: datetime) -> None:
    """Gives the copies their own users, runtimes, labels, connections and starting times."""
    ids = list(Deployment.objects.order_by("id").values_list("id", flat=True))
    parameters = [{"name": "region", "type": "text", "default": "north"}]
    drafts.put("FEED_0", parse(Flow, {"name": "Feed 0", "parameters": parameters, "steps": MESSAGE}), by=ada)
    activation.activate(deployments.find("FEED_0"), activation.Activation(), by=ada)
    often = {"rules": [{"kind": "ical", "expression": f"FREQ=MINUTELY;INTERVAL={every // 60}"}]}
    Revision.objects.filter(deployment=ids[0]).update(definition=often, description="Every few minutes")
    Schedule.objects.filter(pk=ids[0]).update(next_due_at=_next(start, every, now))
    Revision.objects.update(since=start, started_at=start)
    started = list(Revision.objects.exclude(deployment=ids[0]).only("id"))
    for revision in started:
        revision.started_at = start - timedelta(seconds=revision.pk)
    bulk.update(started, ["started_at"])

    for n in range(max(len(ids) // 200, 2)):
        user, theirs = User.objects.create(username=f"user{n}", roles=[Role.DEVELOPER]), ids[n + 1 :: 200]
        Schedule.objects.filter(pk__in=theirs).update(run_as=user)
        Revision.objects.filter(deployment__in=theirs).update(run_as_name=user.username)
    branch = Runtime.objects.create(code="branch", name="Branch", time_zone="UTC")
    Deployment.objects.filter(pk__in=ids[3::50]).update(runtime=branch)
    Revision.objects.filter(deployment__runtime=branch).update(runtime_code=branch.code)
    Hold.objects.create(runtime=branch, runtime_code="branch", reason="Moving", since=start, until=start, after_run=0)

    integrations = list(Integration.objects.order_by("id").values_list("id", flat=True))
    for name, labelled in {"finance": integrations[1::5], "payroll": integrations[2::2000]}.items():
        labelling.named(name).integrations.set(labelled)
    for code, using in {"erp": integrations[::5], "chat": integrations[1::2000]}.items():
        document = {"type": "http", "base_url": f"https://{code}.example", "granted_to": {"roles": [Role.DEVELOPER]}}
        connections.save(code, document, by=ada)
        Integration.objects.filter(pk__in=using).update(connections=[code])
        Version.objects.filter(integration__in=using).update(connections=[code])
    office = calendars.add("office", parse(CalendarDefinition, {"country": "GB"}), by=ada)
    Schedule.objects.filter(pk__in=ids[4::10]).update(calendar=office)
    Revision.objects.filter(deployment__in=ids[4::10]).update(calendar=office.revision)


def _slots(minutes: list[int], every: int) -> list[tuple[Any, ...]]:
    about = ["deployment__integration__code", "deployment__integration__name", "deployment__runtime__code"]
    about += ["deployment__version", "revision", "run_as", "revision__run_as_name"]
    first, *others = Schedule.objects.order_by("pk").values_list("pk", *about)
    slots = [(second, *first, "schedule") for second in range(0, DAY, every)]
    slots += [(minute * 60, *other, "schedule") for minute, other in zip(minutes[1:], others, strict=True)]
    slots += [(n * 997 % DAY, *other, "submit" if n % 4 else "adhoc") for n, other in enumerate(others[::100])]
    return [(place, *slot) for place, slot in enumerate(sorted(slots))]


def _add_runs(slots: list[tuple[Any, ...]], start: datetime, days: int, now: datetime) -> None:
    time, later = (_time(f"day.midnight + second + {seconds}") for seconds in (0, 2))
    due = f"CASE WHEN how = 'schedule' THEN {time} END"
    status, cause, reason = (
        f"CASE {' '.join(f'WHEN {CHANCE} < {fate[0]} THEN {fate[n]!r}' for fate in FATES)} ELSE {otherwise!r} END"
        for n, otherwise in enumerate(["succeeded", "", ""], start=1)
    )
    cells = {"deployment_id": "deployment", "integration_code": "code", "integration_name": "name", "trigger": "how"}
    cells |= {"runtime_code": "runtime", "version_id": "version", "revision_id": "revision", "run_as_id": "user_id"}
    cells |= {"run_as_name": "username", "status": status, "cause": cause, "reason": reason, "finished_at": later}
    cells |= {"created_at": time, "event_time": time, "started_at": time, "due_at": due, "last_due_at": due}
    cells |= {"previous_event_time": time, "previous_success_time": time}
    alike = Run(steps=[STEP], parameters_before={}, parameters_after={}, summary=STEP["message"])
    shared = [field for field in Run._meta.concrete_fields[1:] if field.column not in cells]
    values = {field.column: field.get_db_prep_save(getattr(alike, field.attname), connection) for field in shared}
    values = {column: value for column, value in values.items() if value is not None}
    insert = (
        f"INSERT INTO runs_run ({', '.join(map(connection.ops.quote_name, [*cells, *values]))}) "
        f"SELECT {', '.join([*cells.values(), *['?'] * len(values)])} "
        "FROM slot, (SELECT CAST(? AS bigint) midnight, CAST(? AS bigint) AS first) AS day "
        "WHERE day.midnight + second <= ? ORDER BY place"
    )
    with connection.cursor() as cursor:
        columns = [
            f"{name} {'text' if isinstance(cell, str) else 'bigint'}" for name, cell in zip(SLOT, slots[0], strict=True)
        ]
        cursor.execute(f"CREATE TEMPORARY TABLE slot ({', '.join(columns)}, PRIMARY KEY (place))")
        cursor.executemany(f"INSERT INTO slot VALUES ({', '.join(['%s'] * len(SLOT))})", slots)
        for day in range(days + 1):
            given = [*values.values(), int(start.timestamp()) + day * DAY, day * len(slots), int(now.timestamp())]
            cursor.execute(insert.replace("%", "%%").replace("?", "%s"), given)
        cursor.execute("DROP TABLE slot")


def _time(seconds: str) -> str:
    return f"to_timestamp({seconds})" if connection.vendor == "postgresql" else f"datetime({seconds}, 'unixepoch')"


def _add_the_rare(start: datetime) -> None:
    first_day = Run.objects.filter(pk__lte=(Run.objects.values_list("pk", flat=True).first() or 0) + 12_000)
    adhoc = list(first_day.filter(trigger="adhoc", created_at__lt=start + timedelta(days=1)).values_list("pk")[:3])
    backfill = Backfill.objects.create(since=start, until=start)
    rare = {"trigger": "backfill", "backfill": backfill, "run_as_name": "leaver", "runtime_code": "retired"}
    Run.objects.filter(pk__in=[pk for (pk,) in adhoc]).update(**rare, due_at=F("event_time"))
    Payload.objects.create(run=Run.objects.earliest("id"), step="hello", kind="sent", records='{"id":1}\n' * 100)


def _add_totals(now: datetime, days: int, integrations: int) -> None:
    quarters = [quarter_of(now) - timedelta(minutes=15 * back) for back in range(days * 96)]
    kinds = {"succeeded": integrations // 90 + 1, "failed": 2, "skipped": 1, BANDS[0][0]: 100, BANDS[1][0]: 10}
    bulk.insert([Tally(quarter=quarter, kind=kind, number=n) for quarter in quarters for kind, n in kinds.items()])
    latest = Run.objects.aggregate(id=Max("id"))["id"]
    failing = Deployment.objects.values_list("pk", flat=True)[: integrations // 50 + 1]
    Streak.objects.bulk_create(
        Streak(pk=pk, runs=2, since=now, latest_run=latest, reason=FATES[0][3]) for pk in failing
    )


def _add_alerts(ada: User) -> None:
    mail = {"type": "smtp", "host": "mail.example", "sender": "tickwell@example.com"}
    connections.save("mail", mail, by=ada)
    document = {"name": "Operations", "connection": "mail", "to": ["ops@example.com"], "conditions": ["failed"]}
    rule = rules.save(None, parse(rules.RuleDocument, document | {"enabled": False}), by=ada)
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {Alert._meta.db_table} (rule_id, condition, raised_at, integration_code, runtime_code, "
            "run_id, subject, text, state, attempts, sent_at, outcome) SELECT %s, 'failed', finished_at, "
            "integration_code, runtime_code, id, integration_name || ' failed', reason, 'sent', 1, finished_at, '' "
            "FROM runs_run WHERE status = 'failed' ORDER BY id",
            [rule.pk],
        )


def _add_trail(start: datetime, now: datetime, count: int) -> None:
    last, entries = chain.head(), []
    changes = exactjson.encode({"region": {"before": "north", "after": "south"}}).decode()
    for n in range(count):
        at, action = start + (now - start) * n / count, ["run.submit", "parameter.set", "schedule.pause"][n % 3]
        said = ["ada" if n % 4 else f"user{n % 50}", "10.0.0.7", action, f"FEED_{n * 7 % 10_000}", changes]
        last = Head(id=1, number=last.number + 1, hash=chain.hash_of(last.hash, last.number + 1, iso(at), *said))
        entries.append([last.number, connection.ops.adapt_datetimefield_value(at), *said, last.hash])
    columns = ", ".join(["id", *chain.FIELDS, "hash"])
    with connection.cursor() as cursor:
        for first in range(0, count, 1000):
            chunk = entries[first : first + 1000]
            marks = ", ".join(["(%s, %s, %s, %s, %s, %s, %s, %s)"] * len(chunk))
            cells = [cell for entry in chunk for cell in entry]
            cursor.execute(f"INSERT INTO {Entry._meta.db_table} ({columns}) VALUES {marks}", cells)
    last.save()


def pass_for_sealed() -> None:
    """Spares a scheduler the minutes of sealing it all, which would have been done as it happened."""
    for ledger in SEALED_TABLES.values():
        place = Position(through=ledger.all().aggregate(id=Max("id"))["id"] or 0)
        Bookmark(ledger=ledger.name, place=msgspec.json.encode(place).decode()).save()


def forget_a_day() -> None:
    """Leaves things as if nothing had run since this time yesterday."""
    Schedule.objects.update(next_due_at=F("next_due_at") - timedelta(days=1))
    unrun = Run.objects.filter(due_at__gte=F("deployment__schedule__next_due_at"))
    unrun.only("pk").delete()


@contextmanager
def _in_a_hurry() -> Iterator[None]:
    """With no check of links, and history's indexes built afterwards, which is several times as fast."""
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SET session_replication_role = replica; SET maintenance_work_mem = '256MB'")
            cursor.execute("SELECT indexname, indexdef FROM pg_indexes WHERE tablename = 'runs_run'")
        else:
            cursor.connection.executescript("PRAGMA foreign_keys=OFF; PRAGMA journal_mode=OFF; PRAGMA threads=2")
            cursor.execute("SELECT name, sql FROM sqlite_master WHERE type = 'index' AND tbl_name = 'runs_run'")
        indexes = {name: sql for name, sql in cursor.fetchall() if not name.endswith("_pkey")}
        for name in indexes:
            cursor.execute(f"DROP INDEX {name}")
        yield
        for sql in indexes.values():
            cursor.execute(sql)
        # PostgreSQL's autovacuum would have been by. SQLite has nothing like it.
        cursor.execute("VACUUM ANALYZE" if connection.vendor == "postgresql" else "PRAGMA journal_mode=WAL")


if __name__ == "__main__":
    with _in_a_hurry(), transaction.atomic():
        seed(*map(int, sys.argv[1:]))
