"""An integration's file: its draft or a version, with its labels and its schedule."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from django.db import transaction
from pydantic import Field

from console.accounts.models import User
from console.audit.gate import Deferred
from console.common.errors import Invalid, Problem
from console.common.losses import Accepted
from console.common.validation import Document, parse
from console.integrations import deployments, importing
from console.integrations.labels import labelling
from console.integrations.labels.labelling import Labels
from console.integrations.models import Deployment, Integration
from runs.operations.schedules import editing
from schedules import revisions
from schedules.documents import definition_in
from schedules.models import Schedule
from schedules.recurrence.definition import Definition
from schedules.timetables import definition_of


class Importing(Document):
    integration: dict[str, Any]
    if_exists: importing.IfExists = Field("fail", description="What to do if an integration has the file's code.")
    without_schedule: bool = Field(False, description="Pass over the file's schedule.")
    drop_skips: bool = Field(False, description="Replace a schedule even if a skip is lost by it.")


class _Extras(Document):
    activate: bool = True
    schedule: dict[str, Any] | None = None


class IntegrationFile(NamedTuple):
    draft: dict[str, Any]
    labels: Labels | None  # None if the file says nothing of them, so that they stay as they are
    schedule: Definition | None
    activate: bool  # for `tickwell apply`. Import never activates


def read(document: dict[str, Any]) -> IntegrationFile:
    flow = {name: value for name, value in document.items() if name not in ("labels", *_Extras.model_fields)}
    draft = importing.draft_in(flow)
    extras = parse(_Extras, {name: document.get(name) for name in _Extras.model_fields})
    if isinstance(labels := document.get("labels"), str):
        labels = [label for label in labels.replace(";", ",").split(",") if label.strip()]
    with within_schedule():
        schedule = None if extras.schedule is None else definition_in(extras.schedule)
    return IntegrationFile(
        draft, None if labels is None else parse(Labels, {"labels": labels}), schedule, extras.activate
    )


def written(flow: dict[str, Any], labels: list[str], schedule: Schedule | None) -> dict[str, Any]:
    heading = {name: flow[name] for name in ("format", "code", "name", "description") if name in flow}
    extras = {"labels": labels, "schedule": schedule and schedule.revision.document}
    return heading | {name: value for name, value in extras.items() if value} | flow


def exported(deployment: Deployment, flow: dict[str, Any]) -> dict[str, Any]:
    return written(flow, labelling.names_of(deployment.integration), revisions.schedule_of(deployment))


def import_file(request: Importing, runtime: str, *, by: User, accepted: Accepted = False) -> Integration:
    """A new schedule is not started, and one that is on stays on."""
    file = read(request.integration | ({"schedule": None} if request.without_schedule else {}))
    with Deferred() as deferred, transaction.atomic():
        integration = importing.import_draft(file.draft, request.if_exists, by=by)
        if file.labels:
            labelling.put(integration, file.labels, by=by)
        deployment = deployments.find(integration.code, runtime)
        if file.schedule and is_new(file.schedule, revisions.schedule_of(deployment)):
            deferred.notes.append("The draft has been imported. Only its schedule waits for approval.")
            with deferred.part(), within_schedule():
                editing.save(deployment, file.schedule, by=by, accepted=request.drop_skips or accepted)
    return integration


def is_new(definition: Definition, schedule: Schedule | None) -> bool:
    return schedule is None or definition_of(schedule.revision).model_dump() != definition.model_dump()


@contextmanager
def within_schedule() -> Iterator[None]:
    """Names a schedule's fields as the integration's file has them."""
    try:
        yield
    except Invalid as refusal:
        problems = refusal.problems or [Problem("", refusal.detail)]
        raise Invalid.listing(Problem(f"schedule.{field}".rstrip("."), text) for field, text in problems) from None
