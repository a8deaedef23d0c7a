"""Adding, changing and deleting runtimes."""

import logging

from django.conf import settings
from django.db import IntegrityError, transaction
from django.utils import timezone

from console.accounts.models import User
from console.audit import trail
from console.audit.gate import proposable
from console.common.errors import Conflict, Invalid
from console.common.times import ZoneName, zone_named
from console.common.validation import Code, Document, Name, parse_code
from console.common.wording import counted
from console.db.optimistic_locking import MISSING, Seen, Snapshot
from console.integrations import deployments
from console.runtimes import Runtime
from runs.failed_records.models import UNSETTLED, FailedRecord
from runs.models import LIVE, Run, Worker
from runs.operations.schedules import settling
from runs.runtimes import health
from schedules.models import Schedule
from schedules.recurrence.definition import RUNTIME

logger = logging.getLogger(__name__)


class RuntimeDocument(Document):
    """What is left out stays as it is."""

    code: Code | None = None
    name: Name | None = None
    time_zone: ZoneName | None = None
    own_settings_only: bool | None = None
    needs_approval: bool | None = None


@transaction.atomic
def add(code: str, document: RuntimeDocument, *, by: User) -> Runtime:
    if parse_code(code) != code:
        raise Invalid.at("code", "A code can't begin or end with a space.")
    runtime = Runtime(code=code, name=code, own_settings_only=True)
    _fill(runtime, document)
    try:
        runtime.save()
    except IntegrityError:
        raise Conflict.at(
            "code", f"There is already a runtime with the code “{code}”. Letter case makes no difference."
        ) from None
    trail.record(by, "runtime.add", runtime, after=runtime.audited())
    return runtime


@proposable
@transaction.atomic
def save(code: str, document: RuntimeDocument, *, by: User, seen: Seen = None) -> Runtime:
    """Adds the runtime or changes it. The schedules that follow its zone follow a new one from now."""
    if not (runtime := Runtime.objects.select_for_update(no_key=True).filter(code=code).first()):
        MISSING.require(seen)
        return add(code, document, by=by)
    snapshot(runtime).require(seen)
    before, zone = runtime.audited(), runtime.zone.key
    _fill(runtime, document)
    if runtime.audited() != before:
        runtime.save()
        if runtime.zone.key != zone:
            _revise_followers(runtime, by=by)
        trail.record(by, "runtime.change", runtime, before=before, after=runtime.audited())
    return runtime


@proposable
@transaction.atomic
def delete(runtime: Runtime, *, by: User, seen: Seen = None) -> None:
    """History stays. What inactive integrations had on it goes, as do its connection settings."""
    Runtime.objects.select_for_update().filter(pk=runtime.pk).exists()  # nothing new can point to it from here on
    snapshot(deployments.runtime_named(runtime.code)).require(seen)
    deployments.lock_rows(runtime.deployments.all())
    if reason := why_it_stays(runtime):
        raise Conflict(reason)
    trail.record(by, "runtime.delete", runtime, before=runtime.audited())
    runtime.holds.on().update(until=timezone.now(), ended_by=by.username)
    runtime.deployments.all().delete()
    runtime.delete()
    transaction.on_commit(health.forget)


def why_it_stays(runtime: Runtime) -> str | None:
    if runtime.is_default:
        return "The default runtime can't be deleted."
    if active := runtime.deployments.exclude(version=None).count():
        return f"“{runtime.name}” still has {counted(active, 'deployed integration')}. Take each off it first."
    if run := Run.objects.filter(status__in=LIVE, runtime_code=runtime.code).first():
        return f"Run {run.pk} on “{runtime.name}” has not finished. Wait for it, or abort it."
    if waiting := FailedRecord.objects.filter(state__in=UNSETTLED, deployment__runtime=runtime).count():
        return f"“{runtime.name}” has {counted(waiting, 'failed record')} still to settle. Dismiss them first."
    if worker := Worker.objects.living().filter(runtime=runtime).first():
        return f"The worker {worker} still serves “{runtime.name}”. Stop it first."
    return None


def snapshot(runtime: Runtime) -> Snapshot:
    return Snapshot(runtime.document(), str(runtime), ["runtime.add", "runtime.change"])


def _fill(runtime: Runtime, document: RuntimeDocument) -> None:
    if document.code not in (None, runtime.code):
        raise Invalid.at("code", f"The code in the body differs from “{runtime.code}”. A code can't be changed.")
    if document.own_settings_only and runtime.is_default:
        raise Invalid.at("own_settings_only", "The default runtime always uses the connections' main settings.")
    for name, value in document.model_dump(exclude_none=True).items():
        setattr(runtime, name, value)


def adopt_zone(runtime: Runtime) -> None:
    """Gives a runtime that has no zone yet that of this machine, where its first worker is starting."""
    if runtime.time_zone:
        return
    try:
        zone = zone_named(settings.SYSTEM_ZONE).key
    except ValueError:
        logger.warning("This machine's time zone is not known. Choose one for %s on the Runtimes page.", runtime)
        return
    with transaction.atomic():
        if Runtime.objects.filter(pk=runtime.pk, time_zone="").update(time_zone=zone):
            _revise_followers(runtime, by=None)
            trail.record(None, "runtime.change", runtime, after={"time_zone": zone})


def _revise_followers(runtime: Runtime, *, by: User | None) -> None:
    """After a change of zone, already saved in this transaction."""
    # All are locked, or one that is being edited to follow the runtime could be missed.
    deployments.lock_rows(runtime.deployments.all())
    settling.refresh(followers(runtime), by=by)


def followers(runtime: Runtime) -> list[int]:
    schedules = Schedule.objects.filter(deployment__runtime=runtime).values_list("pk", "revision__definition")
    return [pk for pk, definition in schedules if definition.get("time_zone") == RUNTIME]
