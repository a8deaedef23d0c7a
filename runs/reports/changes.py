"""“What changed in production”: the audit trail's entries about runtimes with approval, each with its approval."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta, tzinfo
from typing import Any, NamedTuple

from django.db.models import Q, TextChoices
from django.utils import timezone

from console.accounts.models import User
from console.audit import wording
from console.audit.models import Entry
from console.audit.trail import COMMAND_LINE
from console.audit_reading.exports import Export, Format, export, in_order
from console.audit_reading.names import Directory
from runs.approvals import policy
from runs.approvals.policy import Treatment
from runs.reports.guarded_history import SHAPING, GuardedHistory
from runs.reports.period import ReportPeriod

APPLYING = ["change.approve", "change.emergency"]
APPLIED_WITHIN = timedelta(hours=1)  # an approval's own entry follows those of its change
OF_AN_ENTRY = ["id", "at", "actor", "action", "target", "changes"]
# Unless an approval lists one of these, it only ran or stopped what had been approved.
RUNNING = {"run.resubmit", "run.abort", "backfill.abort", "failed_record.retry"}
RUNNING |= {"runtime.run_skipped", "runtime.leave_skipped"}


class Basis(TextChoices):
    APPROVED = "approved"
    EMERGENCY = "emergency"
    IMMEDIATE = "immediate"
    NOT_APPROVED = "not_approved", "Not approved"


class ChangeLine(NamedTuple):
    entry: int
    at: datetime
    runtimes: list[str]
    action: str
    what: str
    target: str
    basis: Basis
    proposed_by: str  # or who did it, if it was not proposed
    changes: dict[str, Any]
    change: int | None = None
    approved_by: str = ""  # or who applied it in an emergency
    ticket: str = ""
    reason: str = ""
    comment: str = ""
    reviewed_by: str = ""
    both_set_up_by: str = ""  # who could have signed in as both the proposer and the approver


class ChangesReport:
    def __init__(self, period: ReportPeriod, zone: tzinfo) -> None:
        self.now = timezone.now()
        self.since, self.until = period.bounds(self.now, zone)

    def lines(self) -> Iterator[ChangeLine]:
        """Oldest first."""
        history, approvals, directory = GuardedHistory(), self._approvals(), Directory()
        related = [action for action, treatment in policy.CLASSES.items() if treatment is not Treatment.UNRELATED]
        entries = Entry.objects.filter(Q(action__in=SHAPING) | Q(action__in=related, at__gte=self.since))
        for row in in_order(entries.filter(at__lte=self.until), OF_AN_ENTRY):
            entry = Entry(**dict(zip(OF_AN_ENTRY, row, strict=True)))
            if entry.at >= self.since and (facts := _facts(entry, history, approvals)):
                target = directory.target_of(entry.id, entry.action, entry.target, entry.changes)
                about: dict[str, Any] = {"action": entry.action, "what": _what(entry), "target": target}
                yield ChangeLine(entry.id, entry.at, proposed_by=entry.actor, changes=entry.changes, **about, **facts)
            history.follow(entry)

    def _approvals(self) -> dict[str, list[dict[str, Any]]]:
        """By each entry that one lists."""
        reviews = Entry.objects.filter(action="change.review", at__gte=self.since)
        reviewers, found = dict(reviews.values_list("target", "actor")), defaultdict(list)
        applied = Entry.objects.filter(action__in=APPLYING, at__range=(self.since, self.until + APPLIED_WITHIN))
        for entry in applied.order_by("id"):
            said = {name: change["after"] for name, change in entry.changes.items()}
            facts = {name: said.get(name, "") for name in ["ticket", "reason", "comment"]} | {
                "runtimes": said["runtimes"],
                "basis": Basis.APPROVED if entry.action == "change.approve" else Basis.EMERGENCY,
                "change": int(entry.target.rpartition(" ")[2]),
                "approved_by": entry.actor,
                "reviewed_by": reviewers.get(entry.target, ""),
                "both_set_up_by": ", ".join(said.get("both_set_up_by", ())),
            }
            for listed in said.get("entries", ()):
                found[listed].append(facts)
        return found


def _facts(entry: Entry, history: GuardedHistory, approvals: dict[str, list[dict[str, Any]]]) -> dict[str, Any] | None:
    """None if the entry is no change to a runtime with approval."""
    treatment = policy.treatment(entry.actor, entry.action, entry.changes)
    if listed := approvals.get(policy.listing_of(entry)):
        return listed.pop(0)
    if entry.action in RUNNING or (entry.action == "run.submit" and treatment is Treatment.IMMEDIATE):
        return None
    turns_on = entry.changes.get("needs_approval", {}).get("after")
    if (treatment is Treatment.UNRELATED and not turns_on) or not (runtimes := history.runtimes_of(entry)):
        return None
    is_immediate = turns_on or treatment is Treatment.IMMEDIATE or _adopts_zone(entry)
    return {"runtimes": runtimes, "basis": Basis.IMMEDIATE if is_immediate else Basis.NOT_APPROVED}


def _what(entry: Entry) -> str:
    if entry.action == "runtime.change" and (switch := entry.changes.get("needs_approval")):
        return f"Turned approval {'on' if switch['after'] else 'off'}"
    return wording.of(entry.action)


def _adopts_zone(entry: Entry) -> bool:
    """As a runtime's first worker does."""
    is_first = entry.changes.keys() == {"time_zone"} and not entry.changes["time_zone"]["before"]
    return entry.action == "runtime.change" and entry.actor == COMMAND_LINE and is_first


def exported(report: ChangesReport, format: Format, *, by: User) -> Export:
    about = {"since": report.since, "until": report.until}
    return export("changes", ChangeLine._fields, report.lines(), format=format, about=about, by=by)
