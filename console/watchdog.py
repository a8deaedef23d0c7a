"""Tells which of a process's loops has stopped turning, so that `serve` can restart the process.

It counts checks and not seconds, so a machine that slept, or whose clock was set, has missed none.
"""

import sys
from collections.abc import Collection
from threading import get_ident
from traceback import walk_stack
from types import FrameType

# A thread inside one of these is waiting for the database, which a restart would not bring back.
_DATABASE = ("django.db.backends", "psycopg", "console.db.backends", "runs.lifecycle.transactions")

_beats: dict[str, Collection[int | None]] = {}


def beat(part: str, threads: Collection[int | None] = ()) -> None:
    """Says that the loop has turned once more. Its work is done by this thread, unless others are named."""
    _beats[part] = threads or [get_ident()]


class Watchdog:
    def __init__(self) -> None:
        self._threads: dict[str, Collection[int | None]] = {}
        self._missed: dict[str, int] = {}

    def check(self) -> tuple[str, int]:
        """The part that has gone longest without a beat, and for how many checks."""
        frames = sys._current_frames()
        del frames[get_ident()]  # or this frame and the others, with all their data, would be in a reference cycle
        for part in {*self._threads, *list(_beats)}:
            if threads := _beats.pop(part, None):
                self._threads[part] = threads
            living = [frames[thread] for thread in self._threads[part] if thread in frames]
            # A loop that has ended has not stalled. At shutdown, the scheduler's ends while runs finish.
            is_well = threads or not living or any(map(_waits_for_database, living))
            self._missed[part] = 0 if is_well else self._missed[part] + 1
        return max(self._missed.items(), key=lambda item: item[1], default=("", 0))


def _waits_for_database(top: FrameType) -> bool:
    return any(frame.f_globals.get("__name__", "").startswith(_DATABASE) for frame, _ in walk_stack(top))
