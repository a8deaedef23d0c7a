"""Copying an integration."""

from django.db import transaction

from console.accounts.models import User
from console.integrations import drafts
from console.integrations.activation import version_numbered
from console.integrations.labels import labelling
from console.integrations.models import Integration


class Cloning(drafts.Naming):
    version: int | None = None  # to copy instead of the draft


@transaction.atomic
def clone(original: Integration, request: Cloning, *, by: User) -> Integration:
    """The copy has the original's labels, but no schedule, no memory, and default parameters."""
    document = original.draft if request.version is None else version_numbered(original, request.version).definition
    copy = drafts.add_draft(drafts.renamed(document, request), by=by)
    labelling.put(copy, labelling.Labels(labels=labelling.names_of(original)), by=by)
    return copy
