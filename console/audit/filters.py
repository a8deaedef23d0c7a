from django.db.models import QuerySet
from ninja import Field, Schema

from console import periods
from console.audit.models import SEAL, Entry
from console.fields import in_any_case
from console.times import Instant, PeriodEnd


class EntryFilters(Schema):
    """What the trail's page, its API and its export narrow it by."""

    actor: str | None = None
    action: str | None = Field(default=None, description="One action, as in user.add, or a subject, as in user.")
    target: str | None = Field(default=None, description="Any part of it.")
    since: Instant | None = None
    until: PeriodEnd | None = None

    def entries(self) -> QuerySet[Entry]:
        entries = Entry.objects.filter(periods.within(Entry, "at", self.since, self.until))
        if self.actor:
            entries = entries.filter(in_any_case("actor", self.actor))
        if self.action and "." in self.action:
            entries = entries.filter(action=self.action)
        elif self.action:
            entries = entries.filter(action__startswith=f"{self.action}.")
            if not SEAL.startswith(f"{self.action.lower()}."):
                entries = entries.exclude(action=SEAL)  # most entries are seals, and an index leaves them out
        return entries.filter(target__icontains=self.target) if self.target else entries

    def worth_reading(self) -> QuerySet[Entry]:
        """Without the seals, which would bury what people did, unless they are asked for."""
        return self.entries() if self.action else self.entries().exclude(action=SEAL)
