"""Which actions wait for approval where a runtime needs it. Every action of the audit trail is in one of three classes.

The gate judges an operation by the entries that it writes, and the auditors' report judges the trail by the same rules.
"""

from collections.abc import Mapping
from enum import StrEnum
from hashlib import sha256
from typing import Any

from console.audit.models import Event
from console.common import exactjson
from console.common.times import iso
from console.flows.parameters import is_file_value

Changes = Mapping[str, Mapping[str, Any]]  # as an entry holds them


class Treatment(StrEnum):
    PROPOSED = "proposed"
    IMMEDIATE = "immediate"  # it stops something, takes access away, or runs what was approved
    UNRELATED = "unrelated"  # it changes nothing that a runtime does


_ACTIONS = {
    Treatment.PROPOSED: """
        integration.activate integration.deactivate integration.delete parameters.set memory.reset
        schedule.add schedule.edit schedule.delete schedule.start schedule.resume schedule.run_as
        schedule.skip schedule.unskip calendar.edit connection.add connection.change connection.delete table.change
        run.submit run.resubmit run.release run.run_as backfill.start
        failed_record.correct failed_record.confirm failed_record.dismiss
        runtime.change runtime.delete runtime.resume_all clock.rewind
    """,
    Treatment.IMMEDIATE: """
        schedule.pause schedule.stop runtime.pause_all run.abort backfill.abort
        failed_record.retry runtime.run_skipped runtime.leave_skipped
    """,
    # A name alone stands for all of its actions. A calendar or table that is in use can't be deleted, and nothing can
    # be created in, or put into, a connection whose settings a runtime with approval uses.
    Treatment.UNRELATED: """
        access user token factor identity sso alert_rule dashboard export settings keys installation history change
        sample configuration
        integration.add integration.edit integration.restore integration.try integration.from_file integration.sample
        integration.label connection.failed_test connection.browse connection.create_table connection.put_file
        connection.add_column calendar.add calendar.delete table.add table.export table.delete runtime.add clock.jump
    """,
}
CLASSES = {action: treatment for treatment, actions in _ACTIONS.items() for action in actions.split()}


def class_of(action: str) -> Treatment | None:
    return CLASSES.get(action) or CLASSES.get(action.partition(".")[0])


def treatment(actor: str, action: str, changes: Changes) -> Treatment:
    """For an entry that bears on a runtime with approval. An action that is in no class waits for approval."""
    if (usual := class_of(action)) and usual is not Treatment.PROPOSED:
        return usual
    if action == "run.submit" and is_plain(changes) and changes.get("run_as", {}).get("after", actor) == actor:
        return Treatment.IMMEDIATE
    if action in ("connection.change", "table.change", "runtime.change", "calendar.edit"):
        if not (fields := changes.keys() - {"name"}):
            return Treatment.UNRELATED
        if fields == {"granted_to"} and not grants_more(changes):
            return Treatment.IMMEDIATE
    return Treatment.PROPOSED


def is_plain(changes: Changes) -> bool:
    """Whether a run was asked for with nothing but its files."""
    typed = changes.get("parameters", {}).get("after") or {}
    return "reprocess" not in changes and all(map(is_file_value, typed.values()))


def grants_more(changes: Changes) -> bool:
    before, after = (changes.get("granted_to", {}).get(side) or {} for side in ("before", "after"))
    return any(set(given) - set(before.get(kind, ())) for kind, given in after.items())


def listing_of(event: Event) -> str:
    """How an approval's entry names each entry that its change left. Those have no number yet when it is written."""
    as_read_back = exactjson.encode(exactjson.decode(exactjson.encode([event.actor, event.changes])))
    return f"{iso(event.at)} {event.action} {event.target} {sha256(as_read_back).hexdigest()[:12]}"
