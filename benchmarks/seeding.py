"""Fills an installation with integrations that are active and scheduled. Run it in that installation's environment:

    python -m benchmarks.seeding PLAN.json

The plan is `{"steps": […], "due": [seconds since 1970, …], "wait_for": […]}`. Each due time gets an integration of its
own, which runs daily at that time, with `#N#` in its steps replaced by its number. All but the first have `wait_for`,
in which `#BEFORE#` is the number before theirs. The first is made as a user would make it, and the others are copies of
its rows, because ten thousand through the API would take minutes.
"""

import copy
import json
import sys
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, TypeVar

import django

T = TypeVar("T")


def like(row: T, **fields: Any) -> T:
    new = copy.copy(row)
    vars(new).update(fields)
    return new


def daily_at(due: datetime) -> dict[str, Any]:
    return {
        "rules": [
            {"kind": "ical", "expression": f"FREQ=DAILY;BYHOUR={due.hour};BYMINUTE={due.minute};BYSECOND={due.second}"}
        ]
    }


def seed(steps: list[dict[str, Any]], due_times: list[datetime], wait_for: Sequence[Any] = ()) -> None:
    from console.accounts.models import User
    from console.common.validation import parse
    from console.db import bulk
    from console.flows.definition import Flow
    from console.integrations import activation, deployments, drafts, programs
    from runs.operations.schedules import editing, scheduling
    from runs.waiting.models import Dependency
    from schedules.models import Schedule
    from schedules.recurrence.definition import Definition
    from schedules.recurrence.wording.description import describe

    by = User.objects.earliest("id")
    first = drafts.put("FEED_0", parse(Flow, {"name": "Feed 0", "steps": steps}), by=by)
    deployment = activation.activate(deployments.find(first.code), activation.Activation(), by=by)
    editing.save(deployment, parse(Definition, daily_at(due_times[0])), by=by)
    schedule = scheduling.start(deployment, scheduling.Start(), by=by)

    text, definitions = json.dumps(first.draft), {due: parse(Definition, daily_at(due)) for due in set(due_times)}
    worded = {
        due: {"definition": d.model_dump(mode="json", exclude_none=True), "description": describe(d)}
        for due, d in definitions.items()
    }
    integrations = [
        like(
            first,
            code=f"FEED_{n}",
            name=f"Feed {n}",
            draft=json.loads(text.replace("#N#", str(n))) | {"code": f"FEED_{n}", "name": f"Feed {n}"},
        )
        for n in range(1, len(due_times))
    ]
    bulk.insert(integrations)
    versions = [
        like(deployment.version, integration_id=each.pk, definition=each.draft, digest=programs.digest_of(each.draft))
        for each in integrations
    ]
    bulk.insert(versions)
    placed = [like(deployment, integration_id=each.integration_id, version_id=each.pk) for each in versions]
    bulk.insert(placed)
    revisions = [
        like(
            schedule.revision,
            deployment_id=each.pk,
            integration_code=integration.code,
            started_at=schedule.revision.since - timedelta(seconds=each.pk),  # people start them one by one
            **worded[due],
        )
        for each, integration, due in zip(placed, integrations, due_times[1:], strict=True)
    ]
    index = []
    for number, revision in enumerate(revisions if wait_for else [], start=1):
        own = json.loads(json.dumps(wait_for).replace("#N#", str(number)).replace("#BEFORE#", str(number - 1)))
        revision.definition = revision.definition | {"wait_for": own}
        for each in own:
            codes = {f"{kind}_code": each.get(kind, "") for kind in ("integration", "connection")}
            index.append(Dependency(deployment_id=revision.deployment_id, **codes))
    bulk.insert(index)
    bulk.insert(revisions)
    stored = Schedule.objects.get(pk=schedule.pk)
    Schedule.objects.bulk_create(
        like(stored, deployment_id=revision.deployment_id, revision_id=revision.pk, next_due_at=due)
        for revision, due in zip(revisions, due_times[1:], strict=True)
    )


if __name__ == "__main__":
    from django.db import transaction

    django.setup()
    plan = json.loads(Path(sys.argv[1]).read_text())
    with transaction.atomic():
        seed(plan["steps"], [datetime.fromtimestamp(due, UTC) for due in plan["due"]], plan.get("wait_for", ()))
