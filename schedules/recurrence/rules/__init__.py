"""The kinds of recurrence rule, one to a file."""

from typing import Annotated

from pydantic import Field

from schedules.recurrence.rules.advanced import Advanced
from schedules.recurrence.rules.cron import Cron
from schedules.recurrence.rules.fixed_times import FixedTimes
from schedules.recurrence.rules.ical import ICal
from schedules.recurrence.rules.interval import Interval
from schedules.recurrence.rules.once import Once
from schedules.recurrence.rules.simple import Simple

AnyRule = Annotated[Once | Simple | ICal | Interval | FixedTimes | Advanced | Cron, Field(discriminator="kind")]
