"""The Dashboard's Needs attention list: the current concerns, less those that someone has acknowledged."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta
from zlib import crc32

from django.db import transaction
from django.utils import timezone
from pydantic import Field

from console.accounts.models import User
from console.audit import trail
from console.common.errors import Conflict
from console.common.validation import Document, Remark
from console.common.wording import counted
from console.db.slices import sliced
from runs.dashboard import concerns, reviews
from runs.dashboard.concerns import KINDS, Concern, ConcernKind
from runs.dashboard.models import Acknowledgement, Incident

SHOWN, MAX_SHOWN = 5, 1000  # of each kind; of the one kind that is asked for
MAX_ENTRIES = 200  # in the audit trail, for one acknowledgement
ACKNOWLEDGED_FOR = timedelta(days=30)
NOTE_SHOWN_FOR = timedelta(days=1)  # once its item has gone
CHANGED = "That has cleared, happened again or been acknowledged meanwhile. Look at the Dashboard as it is now."


@dataclass(frozen=True)
class ConcernGroup:
    kind: str
    concerns: list[Concern]
    shown: int

    @property
    def id(self) -> str:
        """Stands for exactly these concerns."""
        return f"{self.kind}-all-{crc32(' '.join(sorted(each.id for each in self.concerns)).encode())}"

    @property
    def look(self) -> ConcernKind:
        return KINDS[self.kind]

    @property
    def total(self) -> int:
        return len(self.concerns)

    @property
    def first(self) -> list[Concern]:
        return self.concerns[: self.shown]

    @property
    def more(self) -> int:
        return self.total - len(self.first)


@dataclass(frozen=True)
class Attention:
    groups: list[ConcernGroup]
    acknowledged: list[Acknowledgement]  # the newest
    more_acknowledged: int
    still_holding: int  # of those acknowledged
    unchecked: int  # active versions that this release has yet to review

    def named(self, id: str) -> list[Concern]:
        """The concern or the whole group with this id. Empty if it has changed since it had that id."""
        for group in self.groups:
            if found := (group.concerns if group.id == id else [each for each in group.concerns if each.id == id]):
                return found
        return []


class Acknowledging(Document):
    id: str = Field(max_length=100, description="Of an item, or of a whole group, as GET /dashboard gives it.")
    note: Remark = Field(min_length=1)


def current(show: str = "") -> Attention:
    """`show` is a kind, or `acknowledged`, of which more than the first few are wanted."""
    findings, unchecked = reviews.with_findings()
    in_force = Acknowledgement.objects.filter(at__gt=timezone.now() - ACKNOWLEDGED_FOR)
    acknowledged = dict(in_force.order_by("-at", "item").values_list("item", "at"))
    by_kind, holding = defaultdict(list), set()
    for concern in concerns.find(findings):
        if concern.id in acknowledged and not concern.is_incident:
            holding.add(concern.id)
        else:
            by_kind[concern.kind].append(concern)
    groups = [
        ConcernGroup(kind, by_kind[kind], MAX_SHOWN if show == kind else SHOWN) for kind in KINDS if by_kind[kind]
    ]
    lately = timezone.now() - NOTE_SHOWN_FOR
    listed = [item for item, at in acknowledged.items() if item in holding or at > lately]
    first = listed[: MAX_SHOWN if show == "acknowledged" else SHOWN]
    notes = list(Acknowledgement.objects.filter(pk__in=first).order_by("-at", "item"))
    return Attention(groups, notes, len(listed) - len(first), len(holding), unchecked)


@transaction.atomic
def acknowledge(request: Acknowledging, *, by: User) -> list[Concern]:
    if not (chosen := current().named(request.id)):
        raise Conflict(CHANGED)
    if chosen[0].kind == "emergency":
        raise Conflict("An emergency change stays until someone else has reviewed it, under Approvals.")
    now = timezone.now()
    Acknowledgement.objects.filter(at__lte=now - ACKNOWLEDGED_FOR).delete()
    said = {"by": by.username, "at": now, "note": request.note}
    Acknowledgement.objects.bulk_create(
        [Acknowledgement(c.id, kind=c.kind, name=c.subject.name, text=c.text, url=c.url, **said) for c in chosen],
        update_conflicts=True,
        unique_fields=["item"],
        update_fields=["text", *said],
    )
    for some in sliced([concern for concern in chosen if concern.is_incident], MAX_SHOWN):
        seen = {"deployment__in": [each.subject.key for each in some], "run__lte": max(int(each.page) for each in some)}
        Incident.objects.filter(kind=some[0].kind, **seen).delete()
    _audit(chosen, request.note, by)
    return chosen


def expire_cleared_blocks() -> None:
    """Call before access changes. A block that was lifted and comes back looks the same, and must be shown again."""
    if acknowledged := set(Acknowledgement.objects.filter(kind="blocked").values_list("item", flat=True)):
        Acknowledgement.objects.filter(pk__in=acknowledged - {each.id for each in concerns.blocked()}).delete()


def _audit(chosen: list[Concern], note: str, by: User) -> None:
    """Thousands of audit entries would lock workers out of the database for seconds, so that many share one."""
    label = KINDS[chosen[0].kind].label
    entries: list[tuple[str, dict[str, object]]] = [(str(c.subject), {"item": f"{label}: {c.text}"}) for c in chosen]
    if len(entries) > MAX_ENTRIES:
        entries = [(counted(len(chosen), "item"), {"item": label, "of": [target for target, _ in entries]})]
    for target, what in entries:
        trail.record(by, "dashboard.acknowledge", target, after=what | {"note": note})
