from django.db.models import QuerySet
from ninja import Field, Schema

from console.audit.models import Entry
from console.times import Instant, PeriodEnd

SEAL = "history.seal"


class EntryFilters(Schema):
    """What the trail's page, its API and its export narrow it by."""

    actor: str | None = None
    action: str | None = Field(default=None, description="One action, as in user.add, or a subject, as in user.")
    target: str | None = Field(default=None, description="Any part of it.")
    since: Instant | None = None
    until: PeriodEnd | None = None

    def entries(self) -> QuerySet[Entry]:
        lookups = {
            "actor__iexact": self.actor,
            "target__icontains": self.target,
            "at__gte": self.since,
            "at__lte": self.until,
        }
        if self.action:
            lookups |= {"action": self.action} if "." in self.action else {"action__startswith": f"{self.action}."}
        return Entry.objects.filter(**{lookup: value for lookup, value in lookups.items() if value})

    def worth_reading(self) -> QuerySet[Entry]:
        """Without the seals, which would bury what people did, unless they are asked for."""
        return self.entries() if self.action else self.entries().exclude(action=SEAL)
