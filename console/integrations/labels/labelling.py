"""Labels belong to an integration itself: its file carries them, but they are in neither its draft nor its versions."""

from typing import Annotated

from django.db import transaction
from django.db.models import Count, Q, QuerySet
from pydantic import AfterValidator, Field

from console.accounts.models import User
from console.audit import trail
from console.common.validation import Document, Name
from console.db.optimistic_locking import Seen, Snapshot
from console.integrations import drafts
from console.integrations.labels.models import Label, key_of
from console.integrations.models import Integration

MAX_LENGTH = 40
MAX_LABELS = 20


def _label(text: str) -> str:
    if not (text := " ".join(text.split())):  # Python takes more characters for spaces than pydantic does
        raise ValueError("This can't be empty.")
    if "," in text or ";" in text:
        raise ValueError("A label can't hold a comma or a semicolon, which separate labels.")
    if len(text) > MAX_LENGTH:
        raise ValueError(f"A label can be at most {MAX_LENGTH} characters long.")
    return text


LabelName = Annotated[Name, AfterValidator(_label)]


class Labels(Document):
    labels: Annotated[list[LabelName], Field(max_length=MAX_LABELS)]


def names_of(integration: Integration) -> list[str]:
    return [label.name for label in integration.labels.all()]


def snapshot(integration: Integration, names: list[str]) -> Snapshot:
    return Snapshot(names, str(integration), ["integration.label"])


def in_use() -> QuerySet[Label]:
    return Label.objects.annotate(uses=Count("integrations")).filter(uses__gt=0).order_by("key")


def labelled(name: str | None, path: str = "pk") -> Q:
    """Narrows rows to those whose integration, at `path`, has the label. With no name it narrows nothing."""
    if not (key := key_of(name or "")):
        return Q()
    return Q(**{f"{path}__in": Label.integrations.through.objects.filter(label__key=key).values("integration")})


def named(name: str) -> Label:
    """The label, which is made if it is new. It keeps its spelling for as long as any integration has it."""
    label, is_new = Label.objects.get_or_create(key=key_of(name), defaults={"name": name})
    if not is_new and label.name != name and not label.integrations.exists():
        label.name = name
        label.save(update_fields=["name"])
    return label


@transaction.atomic
def put(integration: Integration, wanted: Labels, *, by: User, seen: Seen = None) -> list[str]:
    integration = drafts.lock(integration)
    before = names_of(integration)
    snapshot(integration, before).require(seen)
    if before:
        integration.labels.clear()
    spellings = {key_of(name): name for name in reversed(wanted.labels)}
    known = {label.name: label for label in Label.objects.filter(key__in=spellings)}
    integration.labels.add(*(known.get(name) or named(name) for _, name in sorted(spellings.items())))
    if (after := names_of(integration)) != before:
        trail.record(by, "integration.label", integration, before={"labels": before}, after={"labels": after})
    return after
