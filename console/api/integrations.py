from datetime import datetime
from typing import Any

from django.db.models import F, QuerySet
from django.http import HttpResponse
from ninja import Body, Query, Router, Schema

from console.accounts.roles import Ability
from console.api.base import Listing, Needs, Paging
from console.api.etags import IfMatch, tagged
from console.db.paging import Page
from console.flows.definition import Flow
from console.integrations import activation, deployments, drafts, importing, parameters, runtime_overrides
from console.integrations.activation import Activation
from console.integrations.labels import labelling
from console.integrations.models import Deployment, Integration, ParameterChange, Version
from console.pages.shared.responses import Request
from console.runtimes import DEFAULT_RUNTIME
from runs.operations.integrations import files, removal

router = Router(tags=["Integrations"], auth=Needs(Ability.BUILD))
viewer = Needs(Ability.VIEW)


class DeploymentOut(Schema):
    code: str
    name: str
    runtime: str
    active: bool
    version: int | None
    tracing: str
    labels: list[str]

    @staticmethod
    def of(deployment: Deployment) -> "DeploymentOut":
        return DeploymentOut(
            code=deployment.integration.code,
            name=deployment.integration.name,
            runtime=deployment.runtime.code,
            active=deployment.version is not None,
            version=deployment.version.number if deployment.version else None,
            tracing=deployment.tracing,
            labels=labelling.names_of(deployment.integration),
        )

    @staticmethod
    def page(rows: QuerySet[Deployment], paging: Paging) -> Page["DeploymentOut"]:
        rows = rows.annotate(code=F("integration__code")).prefetch_related("integration__labels")
        return paging.page(rows, "code").map(DeploymentOut.of)


class ParameterChangeOut(Schema):
    value: Any
    at: datetime
    by: str
    run_id: int | None


class DeployedOut(DeploymentOut):
    connection_settings: dict[str, runtime_overrides.SettingsSource]  # the runtime's own, or the main ones

    @staticmethod
    def of(deployment: Deployment) -> "DeployedOut":
        used = deployment.version.connections if deployment.version else []
        sources = runtime_overrides.sources(used, deployment.runtime)
        return DeployedOut(**DeploymentOut.of(deployment).dict(), connection_settings=sources)


class VersionOut(Schema):
    number: int
    notes: str
    created_at: datetime
    created_by: str


@router.get("/integrations", auth=viewer, response=Listing[DeploymentOut])
def list_integrations(
    request: Request, paging: Query[Paging], runtime: str = DEFAULT_RUNTIME, label: str = ""
) -> Page[DeploymentOut]:
    rows = deployments.brief().filter(runtime=deployments.runtime_named(runtime))
    return DeploymentOut.page(rows.filter(labelling.labelled(label, "integration")), paging)


@router.get("/integrations/{code}", auth=viewer, response=dict[str, Any])
def get_integration(request: Request, response: HttpResponse, code: str, runtime: str = DEFAULT_RUNTIME) -> Any:
    """The draft, in the shape that PUT takes."""
    return _tagged(response, deployments.find(code, runtime).integration)


@router.put("/integrations/{code}", response=dict[str, Any])
def save_integration(
    request: Request, response: HttpResponse, code: str, body: Flow, seen: IfMatch, runtime: str = DEFAULT_RUNTIME
) -> Any:
    """Saves a draft. What is running changes only when the draft is activated."""
    deployments.runtime_named(runtime)
    return _tagged(response, drafts.put(code, body, by=request.user, seen=seen))


@router.delete("/integrations/{code}", response={204: None})
def delete_integration(
    request: Request, code: str, seen: IfMatch, runtime: str = DEFAULT_RUNTIME, leave_waiting: bool = False
) -> None:
    """If other schedules wait for it, that takes `leave_waiting`."""
    removal.delete(deployments.find(code, runtime).integration, by=request.user, seen=seen, accepted=leave_waiting)


@router.post("/integrations/{code}/clone", response={201: dict[str, Any]})
def clone_integration(request: Request, code: str, body: importing.Cloning, runtime: str = DEFAULT_RUNTIME) -> Any:
    """Copies the draft, or the version that is named."""
    return importing.clone(deployments.find(code, runtime).integration, body, by=request.user).draft


@router.post("/integrations/-/import", response=dict[str, Any])
def import_integration(request: Request, body: files.Importing, runtime: str = DEFAULT_RUNTIME) -> Any:
    """Unlike PUT, this takes `labels`, a `schedule` and a draft that is half finished. It gives the stored draft."""
    return files.import_file(body, runtime, by=request.user).draft


@router.post("/integrations/{code}/activate", response=DeployedOut)
def activate(
    request: Request, code: str, body: Activation = Activation(), runtime: str = DEFAULT_RUNTIME
) -> DeployedOut:
    return DeployedOut.of(activation.activate(deployments.find(code, runtime), body, by=request.user))


@router.post("/integrations/{code}/deploy", response=Listing[DeployedOut])
def deploy(
    request: Request, code: str, body: activation.Deploying, runtime: str = DEFAULT_RUNTIME
) -> Page[DeployedOut]:
    """Activates the draft, or a version, on all of these runtimes or on none. Deactivating takes it off one."""
    deployed = activation.deploy(deployments.find(code, runtime).integration, body, by=request.user)
    return Page([DeployedOut.of(deployment) for deployment in deployed])


@router.get("/integrations/{code}/deployments", auth=viewer, response=Listing[DeployedOut])
def list_deployments(request: Request, code: str, runtime: str = DEFAULT_RUNTIME) -> Page[DeployedOut]:
    """The runtimes on which it is active."""
    active = deployments.brief().filter(integration=deployments.find(code, runtime).integration).exclude(version=None)
    return Page([DeployedOut.of(deployment) for deployment in active.order_by("runtime")])


@router.post("/integrations/{code}/deactivate", response=DeploymentOut)
def deactivate(
    request: Request, code: str, runtime: str = DEFAULT_RUNTIME, leave_waiting: bool = False
) -> DeploymentOut:
    """If other schedules wait for it, that takes `leave_waiting`."""
    deployment = deployments.find(code, runtime)
    return DeploymentOut.of(removal.deactivate(deployment, by=request.user, accepted=leave_waiting))


@router.get("/integrations/{code}/versions", auth=viewer, response=Listing[VersionOut])
def list_versions(request: Request, code: str, paging: Query[Paging], runtime: str = DEFAULT_RUNTIME) -> Page[Version]:
    return paging.page(deployments.find(code, runtime).integration.versions.defer("definition"), "-number")


@router.get("/integrations/{code}/versions/{number}", auth=viewer, response=dict[str, Any])
def get_version(request: Request, code: str, number: int, runtime: str = DEFAULT_RUNTIME) -> Any:
    return activation.version_numbered(deployments.find(code, runtime).integration, number).definition


@router.post("/integrations/{code}/versions/{number}/restore", response=dict[str, Any])
def restore_version(
    request: Request, response: HttpResponse, code: str, number: int, seen: IfMatch, runtime: str = DEFAULT_RUNTIME
) -> Any:
    """Replaces the draft with this version. If-Match takes the draft's ETag."""
    integration = deployments.find(code, runtime).integration
    version = activation.version_numbered(integration, number)
    return _tagged(response, drafts.restore(integration, version, by=request.user, seen=seen))


@router.get("/integrations/{code}/parameters", auth=viewer, response=dict[str, Any])
def get_parameters(
    request: Request, response: HttpResponse, code: str, runtime: str = DEFAULT_RUNTIME
) -> dict[str, Any]:
    deployment = deployments.find(code, runtime)
    values = parameters.current(deployment)
    return tagged(response, parameters.snapshot(deployment, values), values)


@router.patch("/integrations/{code}/parameters", auth=Needs(Ability.OPERATE), response=dict[str, Any])
def set_parameters(
    request: Request,
    response: HttpResponse,
    code: str,
    body: Body[dict[str, Any]],
    seen: IfMatch,
    runtime: str = DEFAULT_RUNTIME,
) -> dict[str, Any]:
    deployment = deployments.find(code, runtime)
    values = parameters.change(deployment, body, by=request.user, seen=seen)
    return tagged(response, parameters.snapshot(deployment, values), values)


@router.get("/integrations/{code}/parameters/{name}/history", auth=viewer, response=Listing[ParameterChangeOut])
def list_parameter_changes(
    request: Request, code: str, name: str, paging: Query[Paging], runtime: str = DEFAULT_RUNTIME
) -> Page[ParameterChange]:
    """Newest first. To put a value back, PATCH it."""
    _, changes = parameters.history(deployments.find(code, runtime), name)
    return paging.page(changes, "-id")


def _tagged(response: HttpResponse, integration: Integration) -> Any:
    return tagged(response, drafts.snapshot(integration), integration.draft)
