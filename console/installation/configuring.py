"""The settings that administrators change."""

from typing import Annotated

from django.db import transaction
from pydantic import Field

from console.accounts.models import User
from console.audit import trail
from console.common.errors import Invalid
from console.common.validation import Document
from console.db.optimistic_locking import Seen, Snapshot
from console.installation.models import Installation

MAX_DAYS = 36_500

Days = Annotated[int, Field(ge=1, le=MAX_DAYS, strict=True)]


class SettingsChange(Document):
    """What is left out stays as it is."""

    payload_days: Days | None = None
    run_days: Days | None = None


def values(installation: Installation) -> dict[str, int]:
    return {name: getattr(installation, name) for name in SettingsChange.model_fields}


def snapshot(installation: Installation) -> Snapshot:
    return Snapshot(values(installation), str(installation), ["settings.change"])


@transaction.atomic
def change(new: SettingsChange, *, by: User, seen: Seen = None) -> Installation:
    installation = Installation.locked()
    snapshot(installation).require(seen)
    before = values(installation)
    after = before | new.model_dump(exclude_none=True)
    if after["payload_days"] > after["run_days"]:
        raise Invalid.at(
            "payload_days",
            f"Payloads go when their run does, so they can be kept for at most {after['run_days']:,} days.",
        )
    if after != before:
        Installation.objects.update(**after)
        trail.record(by, "settings.change", installation, before=before, after=after)
    return Installation.current()
