"""Putting one version on several runtimes at once. Taking it off one again is deactivating it there."""

from typing import Annotated

from django.db import transaction
from pydantic import Field

from console.accounts.models import User
from console.common.errors import Invalid, NotFound
from console.common.validation import Code
from console.integrations import deployments, drafts
from console.integrations.activation import Activation, activate
from console.integrations.models import Deployment, Integration


class Deploying(Activation):
    runtimes: Annotated[list[Code], Field(min_length=1, max_length=1000)]


@transaction.atomic
def deploy(integration: Integration, request: Deploying, *, by: User) -> list[Deployment]:
    """To all of them or to none."""
    try:
        targets = [deployments.find(integration.code, code) for code in dict.fromkeys(request.runtimes)]
    except NotFound as missing:
        raise Invalid.at("runtimes", missing.detail) from None
    deployments.lock_rows(drafts.lock(integration).deployments.all())
    return [activate(target, request, by=by) for target in targets]
