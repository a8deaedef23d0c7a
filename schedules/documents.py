"""A schedule as the API and its YAML file give and take it."""

from typing import Any

from console import yamlfiles
from console.errors import Invalid
from console.validation import parse
from schedules.models import Schedule
from schedules.recurrence.definition import Definition

PROGRESS = ("state", "run_as", "pause")


def document_of(schedule: Schedule) -> dict[str, Any]:
    """A schedule as the API gives it: what it says, and where it has got to."""
    revision = schedule.revision
    document = revision.definition | {"state": schedule.state, "run_as": revision.run_as_name or None}
    if schedule.paused_at:
        document["pause"] = {"reason": schedule.pause_reason, "until": schedule.paused_until}
    return document  # type: ignore[no-any-return]


def definition_in(document: object) -> Definition:
    """What a document says. Where a schedule had got to is passed over, so that what was fetched can be sent back."""
    if not isinstance(document, dict):
        raise Invalid("A schedule must be a set of named fields, such as time_zone and rules.")
    if "steps" in document:
        raise Invalid("This is an integration, not a schedule. Import it on the Integrations page.")
    return parse(Definition, {name: value for name, value in document.items() if name not in PROGRESS})


def exported(schedule: Schedule) -> str:
    return yamlfiles.dump(schedule.revision.definition)


def imported(content: bytes) -> Definition:
    return definition_in(yamlfiles.load(content))
