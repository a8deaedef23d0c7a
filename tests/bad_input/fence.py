"""Keeps generated input inside the test: no socket, no program, and no file but in the given folders."""

import os
import sys
from contextlib import contextmanager
from functools import cache

OUTWARD = {"socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname", "subprocess.Popen"}
ON_FILES = {"open", "os.listdir", "os.scandir", "os.mkdir", "os.remove", "os.rename", "sqlite3.connect"}

_fences = []


def _check(event, arguments):
    if not _fences or not (event in OUTWARD or event in ON_FILES):
        return
    folders, breaches = _fences[-1]
    if event in ON_FILES:
        place = arguments[0]
        if isinstance(place, int) or os.path.realpath(os.fsdecode(place).removeprefix("file:")).startswith(folders):
            return
    breaches.append((event, arguments))
    raise PermissionError(f"The test allows no {event}.")


@cache
def _install():
    """A hook can't be removed, and slows every later test a little. It does nothing outside `fenced`."""
    sys.addaudithook(_check)


@contextmanager
def fenced(*folders):
    """Python's own folders are open too, for imports and templates. A breach fails even if its error is caught."""
    _install()
    breaches = []
    _fences.append((tuple(os.path.realpath(folder) for folder in [*folders, *sys.path]), breaches))
    try:
        yield
    finally:
        _fences.pop()
    assert not breaches, breaches
