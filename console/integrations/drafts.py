"""Adding and saving integrations. Saving changes the draft, and never what is running."""

import re
import unicodedata
from itertools import count
from typing import Any

from django.db import IntegrityError, transaction
from django.utils import timezone

from console.accounts.models import User
from console.audit import trail
from console.common import exactjson
from console.common.errors import Conflict, Invalid
from console.common.validation import Code, Document, Name, parse
from console.db.one_row import one_or_none
from console.db.optimistic_locking import MISSING, Seen, Snapshot
from console.fields import numbered_if_taken
from console.flows.checks.survey import Survey
from console.flows.definition import Flow
from console.integrations import deployments
from console.integrations.models import Deployment, Integration, Version
from console.integrations.programs import digest_of
from console.runtimes import DEFAULT_RUNTIME, Runtime

LONGEST_NAME = 200


class Naming(Document):
    name: Name
    code: Code | None = None


def add(flow: Flow, *, by: User) -> Integration:
    return add_draft(flow.document(), by=by)


def add_draft(document: dict[str, Any], *, by: User) -> Integration:
    """The draft may be half finished. Without a code, it gets one from its name."""
    document = renamed(document, Naming(name=document["name"], code=document.get("code")))
    integration = Integration(code=document["code"])
    _fill(integration, document, by)
    try:
        with transaction.atomic():
            integration.save()
            Deployment.objects.create(integration=integration, runtime=Runtime.objects.get(code=DEFAULT_RUNTIME))
            trail.record(by, "integration.add", integration, after=document)
    except IntegrityError:
        raise Conflict.at("code", f"There is already an integration with the code “{integration.code}”.") from None
    return integration


def renamed(document: dict[str, Any], naming: Naming) -> dict[str, Any]:
    names = {"code": naming.code or _free_code(naming.name), "name": naming.name}
    return {"format": document["format"]} | names | document | names


def copy_name(document: dict[str, Any]) -> str:
    """A name for a copy, which no integration has yet."""
    names = (f"Copy{f' {n}' * (n > 1)} of {document['name']}"[:LONGEST_NAME] for n in count(1))
    return next(name for name in names if not Integration.objects.filter(name=name).exists())


def snapshot(integration: Integration) -> Snapshot:
    """For optimistic locking. The count of saves stands in for the draft, which can be long."""
    actions = ["integration.add", "integration.edit", "integration.restore"]
    return Snapshot([integration.pk, integration.edition], str(integration), actions)


@transaction.atomic
def save(integration: Integration, document: dict[str, Any], *, by: User, seen: Seen = None) -> Integration:
    """Replaces the draft."""
    return _replace(integration, document, by, seen, "integration.edit", {})


@transaction.atomic
def restore(integration: Integration, version: Version, *, by: User, seen: Seen = None) -> Integration:
    """Replaces the draft with one of the versions. What is active stays so."""
    return _replace(integration, version.definition, by, seen, "integration.restore", {"version": version.number})


def _replace(
    integration: Integration, document: dict[str, Any], by: User, seen: Seen, action: str, facts: dict[str, Any]
) -> Integration:
    integration = lock(integration)
    snapshot(integration).require(seen)
    before = integration.draft
    if not is_same(before, document):
        _fill(integration, document, by)
        integration.edition += 1
        integration.save()
        trail.record(by, action, integration, before=before, after=facts | document)
    return integration


def saved_as(integration: Integration) -> Version | None:
    """The newest version that the draft is the same as. If there is none, the draft holds work that is nowhere else."""
    alike = integration.versions.filter(digest=digest_of(integration.draft)).order_by("-number")
    return next((version for version in alike if is_same(version.definition, integration.draft)), None)


def put(code: str, flow: Flow, *, by: User, seen: Seen = None) -> Integration:
    """Saves the flow as the draft of the integration with this code, adding that if there is none."""
    document = with_code(flow.document(), code)
    if integration := Integration.objects.filter(code=code).first():
        return save(integration, document, by=by, seen=seen)
    MISSING.require(seen)
    return add_draft(document, by=by)


def lock(integration: Integration) -> Integration:
    """Locks the integration, which comes before locking its deployments, and returns it as it now is."""
    locked = one_or_none(Integration.objects.select_for_update(no_key=True), pk=integration.pk)
    return locked or deployments.integration(integration.code)


def with_code(document: dict[str, Any], code: str) -> dict[str, Any]:
    if document.get("code", code) != code:
        raise Invalid.at("code", f"The code must stay “{code}”, but is given as “{document['code']}”.")
    return renamed(document, parse(Naming, {"name": document["name"], "code": code}))


def is_same(one: dict[str, Any], other: dict[str, Any]) -> bool:
    """Equality won't do: the order of a map's fields is the order of a file's columns."""
    return exactjson.encode(one) == exactjson.encode(other)


def _fill(integration: Integration, document: dict[str, Any], by: User) -> None:
    integration.draft, integration.name = document, document["name"]
    integration.connections = Survey(document).resources
    integration.updated_at, integration.updated_by = timezone.now(), by.username


def _free_code(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name.upper()).encode("ascii", "ignore").decode()
    stem = "_".join(re.findall("[A-Z0-9]+", letters))[:56].rstrip("_") or "INTEGRATION"
    return numbered_if_taken(stem, Integration.objects.all())
