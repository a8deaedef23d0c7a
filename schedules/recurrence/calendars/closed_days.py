"""What a schedule does with a time that falls on a closed day."""

from typing import Literal, NamedTuple

from schedules.recurrence import days
from schedules.recurrence.calendars.business_days import BusinessDays
from schedules.recurrence.days import Days

OnClosedDay = Literal["run", "skip", "next", "previous"]

LONGEST_MOVE = 365


class ClosedDays(NamedTuple):
    policy: OnClosedDay
    business_days: BusinessDays

    @property
    def direction(self) -> int:
        return {"next": 1, "previous": -1}.get(self.policy, 0)

    def keeps(self, day: int) -> bool:
        return self.policy == "run" or days.holds(self.business_days.open_days, day)

    def firing_days(self, wanted: Days, year: int) -> int:
        """The days on which it fires, once those that are closed have been skipped or moved."""
        if self.policy == "run":
            return wanted(year)
        if self.policy == "skip":
            return days.both(wanted, self.business_days.open_days)(year)
        # A move can cross New Year, so two years are laid end to end.
        early, late = sorted((year, year - self.direction))
        seam = len(days.of_year(early))
        if not (moving := wanted(early) | wanted(late) << seam):
            return 0
        opened = self.business_days.open_days(early) | self.business_days.open_days(late) << seam
        landed = 0
        for _ in range(LONGEST_MOVE + 1):
            landed |= moving & opened
            moving &= ~opened
            if not (moving and opened):
                break
            moving = moving << 1 if self.direction > 0 else moving >> 1
        return (landed >> seam if year == late else landed) & days.every_day(year)

    def landing(self, day: int) -> int | None:
        """The open day to which a closed one's times move."""
        later = (day + self.direction * n for n in range(1, LONGEST_MOVE + 1))
        return next(filter(self.keeps, later), None) if self.direction else None

    def moved_to(self, day: int) -> range:
        """The closed days whose times move to this open one."""
        back = -self.direction
        if not back:
            return range(0)
        length = next((n for n in range(LONGEST_MOVE) if self.keeps(day + back * (n + 1))), LONGEST_MOVE)
        return range(day + back, day + back * (length + 1), back)
