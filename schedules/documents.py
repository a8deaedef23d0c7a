"""A schedule as the API and its YAML file give and take it."""

from typing import Annotated, Any

from console.common import yamlfiles
from console.common.errors import Invalid
from console.common.validation import Document, known_format, parse
from schedules.models import Schedule
from schedules.recurrence.definition import Definition

FORMAT = 1
PROGRESS = ("state", "run_as", "pause", "warnings")


class _Heading(Document):
    format: Annotated[int, known_format(FORMAT)] = FORMAT


def document_of(schedule: Schedule) -> dict[str, Any]:
    """A schedule as the API gives it: its definition and its state."""
    revision = schedule.revision
    document = revision.document | {"state": schedule.state, "run_as": revision.run_as_name or None}
    if schedule.paused_at:
        document["pause"] = {"reason": schedule.pause_reason, "until": schedule.paused_until}
    return document


def definition_in(document: object) -> Definition:
    """The definition in a document. Fields of state are ignored, so that what was fetched can be sent back."""
    if not isinstance(document, dict):
        raise Invalid("A schedule must be a set of named fields, such as time_zone and rules.")
    if "steps" in document:
        raise Invalid("This is an integration, not a schedule. Import it on the Integrations page.")
    # First, since a later format may have fields that this version would take for mistakes.
    parse(_Heading, {"format": document.get("format")})
    return parse(Definition, {name: value for name, value in document.items() if name not in ("format", *PROGRESS)})


def exported(schedule: Schedule) -> dict[str, Any]:
    return {"format": FORMAT, **schedule.revision.document}


def imported(content: bytes) -> Definition:
    return definition_in(yamlfiles.load(content))
