"""The sample: an integration, with a supplier database and an output folder of its own in the home folder."""

from importlib.resources import files

from django.db import transaction

from console.accounts.models import User
from console.accounts.roles import HOLDERS, Ability
from console.audit.gate import proposable
from console.common import yamlfiles
from console.common.validation import parse
from console.flows.definition import Flow
from console.installation import home
from console.integrations import activation, deployments, drafts, sample
from console.integrations.models import Deployment
from console.integrations.sample import outbox, suppliers
from runs.operations.connections import editing


@proposable
@transaction.atomic
def install(*, by: User) -> Deployment:
    """Adds the sample, active and ready for Submit Now."""
    integration = drafts.add(parse(Flow, yamlfiles.load((files(sample) / "integration.yaml").read_bytes())), by=by)
    outbox.folder().mkdir(parents=True, exist_ok=True)
    suppliers.create()
    url = f"sqlite:///{home.sample_database()}"
    connections = {
        "sample_suppliers": {"type": "database", "name": "Sample suppliers", "url": url},
        "sample_outbox": {"type": "folder", "name": "Sample output folder", "path": str(outbox.folder())},
    }
    for code, settings in connections.items():
        editing.save(code, settings | {"granted_to": {"roles": sorted(HOLDERS[Ability.OPERATE])}}, by=by)
    return activation.activate(deployments.find(integration.code), activation.Activation(notes="The sample"), by=by)
