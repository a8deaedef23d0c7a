"""Freezing a draft as a version, and making a version the one that runs."""

from collections.abc import Collection
from typing import Annotated, Literal

from django.db import transaction
from django.utils import timezone
from pydantic import BeforeValidator, Field

from console.accounts.models import User
from console.audit import trail
from console.audit.gate import proposable
from console.common.errors import Conflict, Invalid, Problem, existing, not_found_at
from console.common.validation import Code, Document, Remark
from console.connections import grants
from console.connections.models import Connection
from console.connectors.registry import accepted, all_types
from console.flows.checks.unused_files import unused_files
from console.flows.program import Program
from console.flows.tables.uses import TableUse
from console.integrations import access, deployments, drafts, parameters, recipients, runtime_overrides, watermarks
from console.integrations.designer.step_tree import walk
from console.integrations.models import Deployment, Integration, Version
from console.integrations.programs import digest_of, program_of, program_of_draft, programs_of
from console.tables.models import Table

SWAPPED = ["version", "last_version", "tracing_since", "parameters", "parameters_left"]

Tracing = Annotated[
    Literal["steps", "payloads"],
    BeforeValidator(lambda value: ("payloads" if value else "steps") if isinstance(value, bool) else value),
]


class Activation(Document):
    notes: Remark = ""
    tracing: Tracing = "steps"
    version: int | None = None  # an earlier version to activate again, instead of the draft


class Deploying(Activation):
    runtimes: Annotated[list[Code], Field(min_length=1, max_length=1000)]


@proposable
@transaction.atomic
def activate(deployment: Deployment, activation: Activation, *, by: User) -> Deployment:
    """Swaps the version in. A schedule that is on stays on, and its next run uses the new version."""
    integration = drafts.lock(deployment.integration)
    locked = deployments.lock(deployment)
    locked.integration = integration  # with its draft
    before = audited(locked)
    if activation.version is None:
        version = _freeze(integration, activation.notes, by)
    else:
        version = version_numbered(integration, activation.version)
    program = program_of(version)
    connections = grants.load_connections({*version.connections, *program.connections})
    if problems := _problems_in(version, program, connections):
        refusal = Invalid.listing(problems)
        advice = f"Version {version.number} doesn't pass today's checks. Restore it to the draft, and fix it there."
        raise refusal if activation.version is None else Invalid(f"{advice} {refusal}", problems)
    parameters.carry_over(locked, program.flow.parameters)
    outgoing, locked.version = locked.version or locked.last_version, version
    _check_connections(program, runtime_overrides.placed(connections, locked.runtime))
    _check_chain(program, locked)
    access.require(by, locked)
    _check_tables(program)
    locked.tracing_since = timezone.now() if activation.tracing == "payloads" else None
    locked.save(update_fields=SWAPPED)
    trail.record(by, "integration.activate", locked, before=before, after=audited(locked))
    if outgoing:
        watermarks.restart_where_source_changed(locked, program_of(outgoing), program, by=by)
    return locked


@proposable
@transaction.atomic
def deploy(integration: Integration, request: Deploying, *, by: User) -> list[Deployment]:
    """Activates one version on several runtimes: on all of them or on none."""
    with not_found_at("runtimes"):
        targets = [deployments.find(integration.code, code) for code in dict.fromkeys(request.runtimes)]
    deployments.lock_rows(drafts.lock(integration).deployments.all())
    return [activate(target, request, by=by) for target in targets]


def require_active(deployment: Deployment) -> Version:
    if deployment.version is None:
        where = "" if deployment.runtime.is_default else f" on {deployment.runtime.name}"
        raise Conflict(f"“{deployment.integration.name}” is not active{where}. Activate it first.")
    return deployment.version


def is_behind_draft(deployment: Deployment) -> bool:
    """Whether the draft would do something else than the active version does."""
    return deployment.version is not None and deployment.version.digest != digest_of(deployment.integration.draft)


def version_numbered(integration: Integration, number: int) -> Version:
    version = integration.versions.filter(number=number).first()
    return existing(version, f"“{integration.name}” has no version {number}.")


def problems_of(version: Version) -> list[Problem]:
    return problems_of_all([version])[version.pk]


def problems_of_all(versions: Collection[Version]) -> dict[int, list[Problem]]:
    """By version id, what this release's checks find. An earlier release may have accepted the version."""
    programs = programs_of(versions)
    connections = grants.load_connections({code for version in versions for code in version.connections})
    return {version.pk: _problems_in(version, programs[version.pk], connections) for version in versions}


def _problems_in(version: Version, program: Program | Invalid, connections: dict[str, Connection]) -> list[Problem]:
    if isinstance(program, Invalid):
        return program.problems or [Problem("", program.detail)]
    return [*program.problems, *recipients.problems(walk(version.definition["steps"]), connections)]


def wrong_type(connection: Connection, types: Collection[str]) -> str:
    labels = {type: declaration.label for type, declaration in all_types().items()}
    wanted = " or ".join(labels[type] for type in accepted(types))
    return f"“{connection.name}” is a connection of the type {labels[connection.type]}, and its step needs {wanted}."


def table_fault(use: TableUse, table: Table | None) -> str:
    if not table:
        return f"There is no table with the code “{use.code}”. Choose another, or add it under Tables."
    return use.fault(table.name, table.layout)


def _freeze(integration: Integration, notes: str, by: User) -> Version:
    latest = integration.versions.order_by("number").last()
    if latest and drafts.is_same(latest.definition, integration.draft) and notes in ("", latest.notes):
        return latest
    program = program_of_draft(integration.draft)
    if not program.flow.steps:
        raise Invalid.at("steps", "There are no steps to run. Add one first.")
    if unused := list(unused_files(program)):
        raise Invalid.listing(unused)
    return Version.objects.create(
        integration=integration,
        number=latest.number + 1 if latest else 1,
        definition=integration.draft,
        digest=digest_of(integration.draft),
        connections=list(program.resources),
        chains_to=sorted(program.chains_to),
        notes=notes,
        created_by=by.username,
    )


def _check_connections(program: Program, found: dict[str, Connection]) -> None:
    for code, types in program.connections.items():
        if code not in found:
            missing = f"There is no connection with the code “{code}”. An administrator can add it."
            raise Invalid.at("connection", missing)
        if found[code].type not in accepted(types):
            raise Invalid.at("connection", wrong_type(found[code], types))
        found[code].require_settings()


def _check_tables(program: Program) -> None:
    """They are locked, so that none is deleted or loses a column before this version counts as one of its uses."""
    if not (uses := [use for some in program.tables.values() for use in some]):
        return
    tables = Table.objects.select_for_update(no_key=True).filter(code__in={use.code for use in uses}).order_by("id")
    found = {table.code: table for table in tables}
    for use in uses:
        if fault := table_fault(use, found.get(use.code)):
            raise Invalid.at("table", fault)


def _check_chain(program: Program, deployment: Deployment) -> None:
    own_code = deployment.integration.code
    for code in program.chains_to:
        if not (other := Integration.objects.filter(code=code).only("name").first()):
            raise Invalid.at("integration", f"A step runs “{code}”, and there is no integration with that code.")
        onward = access.chained_from([code], deployment.runtime).values()
        if code == own_code or any(own_code in version.chains_to for version in onward):
            cycle = f"Running “{other.name}” leads back to this integration: a cycle that never ends."
            raise Invalid.at("integration", cycle)


def audited(deployment: Deployment) -> dict[str, object]:
    if not (version := deployment.version):
        return {}
    return {"version": version.number, "notes": version.notes or None, "tracing": deployment.tracing}
