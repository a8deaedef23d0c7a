from ninja import Router

from console.accounts.roles import Ability
from console.api.base import Needs
from console.api.integrations import DeploymentOut
from console.common.validation import Document, Name
from console.integrations.sample import suppliers
from console.pages.shared.responses import Request
from runs.operations.integrations import sample

router = Router(tags=["Sample"], auth=Needs(Ability.ADMINISTER))


class NewSupplier(Document):
    name: Name


@router.post("/sample", response={201: DeploymentOut})
def add_sample(request: Request) -> DeploymentOut:
    return DeploymentOut.of(sample.install(by=request.user))


@router.post("/sample/suppliers", response={204: None})
def add_supplier(request: Request, body: NewSupplier) -> None:
    suppliers.add(body.name, by=request.user)
