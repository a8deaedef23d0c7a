from ninja import Router, Status

from console.accounts.roles import Ability
from console.api import Needs
from console.integrations.api import DeploymentOut
from console.integrations.sample import installing, suppliers
from console.pages import Request
from console.validation import Document, Name

router = Router(tags=["Sample"], auth=Needs(Ability.ADMINISTER))


class NewSupplier(Document):
    name: Name


@router.post("/sample", response={201: DeploymentOut})
def add_sample(request: Request) -> Status[DeploymentOut]:
    return Status(201, DeploymentOut.of(installing.install(by=request.user)))


@router.post("/sample/suppliers", response={204: None})
def add_supplier(request: Request, body: NewSupplier) -> Status[None]:
    suppliers.add(body.name, by=request.user)
    return Status(204, None)
