"""One look at a connection for the files that runs wait for. A child process does it, with the run-as user's access."""

from collections.abc import Collection, Mapping

from msgspec.structs import replace

from console.accounts.models import User
from console.common.wording import storable
from console.connections import asking
from console.connections.models import Connection
from console.flows.storage import arrivals
from console.flows.storage.arrivals import FileSighting
from console.integrations.models import Deployment
from console.isolation.hosts import shared_state
from console.isolation.tasks import Parent
from runs.policies import run_as
from runs.waiting import taken_files
from runs.waiting.conditions import MAX_NAMED, NOT_ARRIVED, FileCondition

CHANGING = "It is still being written."
TAKEN = "Only what an earlier run took is there."


def why_barred(user: User | None, name: str, code: str, connections: Mapping[str, Connection]) -> str:
    if code not in connections:
        return "There is no longer such a connection."
    why_not = run_as.skip_reason(user, name, [code], connections)
    return why_not.reason if why_not else ""


def look(parent: Parent, connection: Connection, patterns: Collection[str]) -> dict[str, FileSighting]:
    """A task for `asking.in_child`."""
    with connection.open(shared_state(parent)) as storage:
        return arrivals.look_for(patterns, storage, asking.Writing(parent))


def as_seen(
    condition: FileCondition, sighting: FileSighting | None, deployment: Deployment | None, *, is_still: bool
) -> FileCondition:
    """`deployment` is the one that waits. It may be left out if it remembers no files."""
    if not sighting or sighting.fault:
        return replace(condition, met=False, reason=storable(sighting.fault) if sighting else NOT_ARRIVED, files=())
    taken = taken_files.among(sighting.files, condition.connection, deployment) if deployment else ()
    if not (new := [entry for entry in sighting.files if entry not in taken]):
        return replace(condition, met=False, reason=TAKEN, files=())
    names = tuple(entry.path.encode(errors="replace").decode() for entry in new[:MAX_NAMED])
    return replace(condition, met=is_still, reason="" if is_still else CHANGING, files=names)
