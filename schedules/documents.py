from typing import Any

from schedules.models import Schedule


def document_of(schedule: Schedule) -> dict[str, Any]:
    """A schedule as the API gives it: what it says, and where it has got to."""
    revision = schedule.revision
    document = revision.definition | {"state": schedule.state, "run_as": revision.run_as_name or None}
    if schedule.paused_at:
        document["pause"] = {"reason": schedule.pause_reason, "until": schedule.paused_until}
    return document  # type: ignore[no-any-return]
