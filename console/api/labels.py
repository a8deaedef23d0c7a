from django.http import HttpResponse
from ninja import Field, Query, Router, Schema

from console.accounts.roles import Ability
from console.api.base import Listing, Needs, Paging
from console.api.etags import IfMatch, tagged
from console.db.paging import Page
from console.integrations import deployments
from console.integrations.labels import labelling
from console.integrations.labels.labelling import Labels
from console.integrations.labels.models import Label
from console.pages.shared.responses import Request
from console.runtimes import DEFAULT_RUNTIME

router = Router(tags=["Integrations"], auth=Needs(Ability.VIEW))


class LabelOut(Schema):
    name: str
    integrations: int = Field(alias="uses")


@router.get("/labels", response=Listing[LabelOut])
def list_labels(request: Request, paging: Query[Paging]) -> Page[Label]:
    return paging.page(labelling.in_use(), "key")


@router.get("/integrations/{code}/labels", response=Labels)
def get_labels(request: Request, response: HttpResponse, code: str, runtime: str = DEFAULT_RUNTIME) -> Labels:
    integration = deployments.find(code, runtime).integration
    names = labelling.names_of(integration)
    return tagged(response, labelling.snapshot(integration, names), Labels(labels=names))


@router.put("/integrations/{code}/labels", auth=Needs(Ability.BUILD), response=Labels)
def set_labels(
    request: Request, response: HttpResponse, code: str, body: Labels, seen: IfMatch, runtime: str = DEFAULT_RUNTIME
) -> Labels:
    """Replaces the integration's labels. Any letter case means the same label."""
    integration = deployments.find(code, runtime).integration
    names = labelling.put(integration, body, by=request.user, seen=seen)
    return tagged(response, labelling.snapshot(integration, names), Labels(labels=names))
