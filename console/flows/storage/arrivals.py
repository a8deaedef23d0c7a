"""Looks for many patterns at once, for runs that wait for files. It lists each folder once, and reads no file."""

import re
import stat
from bisect import bisect_left
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import NamedTuple

from console.flows.errors import StepError
from console.flows.host import Control
from console.flows.storage.base import FileEntry, Storage
from console.flows.storage.pattern import Glob, ListedOnce

_PLAIN_START = re.compile(r"([^*?[]*/)?([^*?[/\x80-\U0010ffff]*)[^/]*")
_glob = lru_cache(maxsize=4096)(Glob)


class FileSighting(NamedTuple):
    """The files that match a pattern, or why that can't be told."""

    files: tuple[FileEntry, ...] = ()
    still_for: float = 0.0  # for how many seconds none of them has changed, if the server can tell
    fault: str = ""


def look_for(patterns: Iterable[str], storage: Storage, control: Control) -> dict[str, FileSighting]:
    """Leaves out the patterns that match nothing."""
    folders = ListedOnce(storage)

    @cache
    def names_in(folder: str) -> list[str]:
        if not (listed := folders.entries(folder)):
            _glob(f"{folder}/*".lstrip("/")).require_same_case(storage)
        return sorted(entry.path.rpartition("/")[2].casefold() for entry in listed)

    def may_match(pattern: str) -> bool:
        """Far quicker than matching, and it rules out nearly all of the files that have not come."""
        if storage.has_bundles or not (plain := _PLAIN_START.fullmatch(pattern)):
            return True
        names, start = names_in((plain[1] or "/")[:-1]), plain[2].lower()
        return (place := bisect_left(names, start)) < len(names) and names[place].startswith(start)

    sightings = {}
    for pattern in patterns:
        try:
            if not may_match(pattern):
                continue
            found = _glob(pattern, in_bundles=storage.has_bundles).find(folders, control)
            if files := tuple(entry for entry in found if stat.S_ISREG(entry.mode)):
                sightings[pattern] = FileSighting(files, min(map(storage.still_for, files)))
        except StepError as error:
            sightings[pattern] = FileSighting(fault=error.message)
    return sightings
