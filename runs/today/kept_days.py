"""A day with thousands of schedules in chains takes too long to work out for each request.

So such a day is kept, and worked out afresh in a thread while requests get the last one. Any other is always fresh.
"""

from dataclasses import dataclass
from datetime import date, tzinfo
from threading import Lock, Thread

from django.db import connection
from django.utils import timezone

from console.db.recovery import log_and_continue
from runs.runtimes import clock
from runs.today.day import Day

LARGE = 1500  # schedules with a deadline or a part in a chain
FRESH_SECONDS, USABLE_SECONDS = 5, 60
MAX_KEPT = 8

Key = tuple[date, tzinfo, str, str]


@dataclass
class _Kept:
    day: Day
    since: float
    is_refreshing: bool = False


_kept: dict[Key, _Kept] = {}
_lock = Lock()


def get(on: date | None, zone: tzinfo, *, label: str = "", search: str = "") -> Day:
    key = on or timezone.localdate(timezone=zone), zone, label, search
    with _lock:
        for old in [old for old, kept in _kept.items() if clock.uptime() - kept.since > USABLE_SECONDS]:
            del _kept[old]
        if kept := _kept.get(key):
            if clock.uptime() - kept.since > FRESH_SECONDS and not kept.is_refreshing:
                kept.is_refreshing = True
                Thread(target=_refresh, args=[key], name="today", daemon=True).start()
            return kept.day
    return _work_out(key)


def forget() -> None:
    _kept.clear()


def _refresh(key: Key) -> None:
    with log_and_continue("Today could not be worked out afresh."):
        _work_out(key)
    connection.close()


def _work_out(key: Key) -> Day:
    on, zone, label, search = key
    day = Day(on, zone, label=label, search=search)
    day.is_kept = day.size > LARGE
    with _lock:
        _kept.pop(key, None)
        if day.is_kept:
            if len(_kept) >= MAX_KEPT:
                del _kept[next(iter(_kept))]
            _kept[key] = _Kept(day, clock.uptime())
    return day
