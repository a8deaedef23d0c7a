"""Identifies a database server's time zone. Many give no name for it, or only one such as EST or "localtime"."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple
from zoneinfo import ZoneInfo

from tzlocal.windows_tz import win_tz

from console.common.times import in_zone, offered_zones, zone_names

Offsets = Callable[[Sequence[datetime]], Sequence[int]]  # how many seconds a clock was ahead of UTC at those moments

_WEEK, _HOUR = timedelta(weeks=1), timedelta(hours=1)
_WEEKS_SAMPLED = 5 * 52


class ServerClock(NamedTuple):
    """A server's time, in the default zone of its sessions."""

    now: datetime  # with its offset
    zone: str = ""  # the server's own name for its zone
    abbreviation: str = ""

    def agrees_with(self, zone: ZoneInfo) -> bool:
        return self.now.astimezone(zone).utcoffset() == self.now.utcoffset()

    def describe(self, chosen: str, own: ZoneInfo | None) -> str:
        """Both clocks, for someone who tests a connection. `own` is the server's zone, if that is known."""
        zone, name = ZoneInfo(chosen), own.key if own else f"UTC{offset_text(self.now)}"
        both = (
            f"The server's clock shows {self.now:%H:%M} ({name}), "
            f"and this connection's {self.now.astimezone(zone):%H:%M} ({chosen})."
        )
        seasons = [self.now + number * _WEEK for number in range(52)] if own else []
        if self.agrees_with(zone) and all(
            t.astimezone(own).utcoffset() == t.astimezone(zone).utcoffset() for t in seasons
        ):
            return both
        return f"{both} If the database stores times by its own clock, change the connection's time zone to match."


def named(name: str, clock: ServerClock) -> ZoneInfo | None:
    """The zone with that IANA or Windows name, if it shows the same time as the clock."""
    if not (key := zone_names().get(win_tz.get(name, name).lower())):
        return None
    zone = ZoneInfo("UTC" if key.removeprefix("Etc/") in ("UTC", "UCT", "GMT", "Universal", "Zulu") else key)
    return zone if clock.agrees_with(zone) else None


def matching(offsets: Offsets, clock: ServerClock) -> ZoneInfo | None:
    """The best-known zone that has had the server's offsets for five years, and last changed at the same hour."""
    alike = _alike(offsets, clock)
    return min(alike, key=lambda zone: clock.now.astimezone(zone).tzname() != clock.abbreviation, default=None)


def matches(offsets: Offsets, clock: ServerClock, zone: ZoneInfo) -> bool:
    return clock.agrees_with(zone) and zone in _alike(offsets, clock)


def _alike(offsets: Offsets, clock: ServerClock) -> list[ZoneInfo]:
    today = datetime.combine(clock.now.astimezone(UTC).date(), datetime.min.time(), UTC)
    weeks = [today - number * _WEEK for number in range(_WEEKS_SAMPLED)]
    found = dict(zip(weeks, offsets(weeks), strict=True))
    changes = [earlier for later, earlier in pairwise(weeks) if found[earlier] != found[later]]
    if hours := [week + number * _HOUR for week in changes[:1] for number in range(_WEEK // _HOUR)]:
        found |= zip(hours, offsets(hours), strict=True)
    return [zone for zone in _zones_with(tuple(found.items())) if clock.agrees_with(zone)]


@lru_cache(maxsize=16)
def _zones_with(offsets: tuple[tuple[datetime, int], ...]) -> list[ZoneInfo]:
    """Windows has one city for each set of rules, which is the one that people would pick."""
    principal = [name for name in win_tz.values() if name in offered_zones()]
    fixed = [f"Etc/GMT{hours:+}" for hours in range(-14, 13)]
    return [
        zone
        for zone in map(ZoneInfo, dict.fromkeys(["UTC", *principal, *offered_zones(), *fixed]))
        if all(moment.astimezone(zone).utcoffset() == timedelta(seconds=offset) for moment, offset in offsets)
    ]


def with_whole_offset(moment: datetime) -> datetime:
    """Databases take no offset that has seconds, as local times did before there were zones."""
    return moment if len(f"{moment:%z}") <= len("+0000") else in_zone(moment, UTC)


def offset_text(moment: datetime) -> str:
    """As in -05:00."""
    offset = f"{moment:%z}"
    return f"{offset[:3]}:{offset[3:5]}"
