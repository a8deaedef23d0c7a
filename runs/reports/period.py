"""The period that a report is asked about."""

from datetime import datetime, tzinfo

from pydantic import BaseModel, Field

from console.common.errors import Invalid
from console.common.times import EPOCH, Instant, PeriodEnd


class ReportPeriod(BaseModel):
    since: Instant | None = Field(default=None, description="Left out, the start of the month that `until` is in.")
    until: PeriodEnd | None = Field(default=None, description="Included. Left out, now.")

    def bounds(self, now: datetime, zone: tzinfo) -> tuple[datetime, datetime]:
        until = max(min(self.until or now, now), EPOCH)
        since = max(self.since or month_of(until, zone), EPOCH)
        if since > until:
            raise Invalid.at("since", "The period must start before it ends, and can't start in the future.")
        return since, until


def month_of(time: datetime, zone: tzinfo) -> datetime:
    return time.astimezone(zone).replace(day=1, hour=0, minute=0, second=0, microsecond=0)
