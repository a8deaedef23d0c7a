"""Which files a pattern such as `orders/*.csv` stands for."""

import fnmatch
import glob
import posixpath
import re
import stat
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import accumulate, takewhile

from console.flows.errors import StepError
from console.flows.host import Control
from console.flows.storage.base import FileEntry, Storage
from console.flows.storage.paths import as_name, inside, is_draft

MAX_DEPTH = 50

# Hidden files, Office's lock and temporary files, Windows' own, and names given to a file until it is complete.
# Only a pattern that is itself spelt so, such as *.tmp, matches them.
_UNFINISHED = re.compile(
    r"\..*|~\$.*|.*\.(part|partial|filepart|tmp|temp|crdownload)|thumbs\.db|desktop\.ini", re.IGNORECASE | re.DOTALL
)
_WILD = re.compile(r"[*?[]")


class ListedOnce:
    """Lists each folder once, however many patterns are tried on it."""

    def __init__(self, storage: Storage) -> None:
        self.entries = cache(storage.entries)


def is_unfinished(name: str) -> bool:
    return bool(_UNFINISHED.fullmatch(name))


def as_literal(value: str) -> str:
    """A value as part of a pattern, in which it matches only itself."""
    return glob.escape(as_name(value))


class Glob:
    """`*`, `?` and `[0-9]` match within a name, in any letter case; a folder called `**` is any depth of folders."""

    def __init__(self, text: str, *, in_bundles: bool = False) -> None:
        """`in_bundles` looks for it in each top folder, whose name is then no part of the file's."""
        if not (path := inside(text)):
            raise StepError("The pattern is empty. Use one such as *.csv.")
        names = path.split("/")
        if names[-1] == "**":
            names.append("*")
        if in_bundles and set(names[:-1]) - {"**"}:
            raise StepError("Attachments are in no folder, so give only their name, such as *.xlsx.")
        self._in_bundles, names = in_bundles, ["*", *names] if in_bundles else names
        fixed = list(takewhile(lambda name: not _WILD.search(name), names[:-1]))
        self.base = "/".join(fixed)
        self._names = names[len(fixed) :]
        self.has_wild_folders = len(self._names) > 1
        self._matches = {
            name: re.compile(rf"{re.escape(name)}\Z|{fnmatch.translate(name)}", re.IGNORECASE).match
            for name in self._names
        }

    def below_base(self, path: str) -> str:
        return posixpath.basename(path) if self._in_bundles else path[len(self.base) :].lstrip("/")

    def takes(self, name: str) -> bool:
        """Whether it matches a file of that name in its `base`."""
        return len(self._names) in self._advance(self._past_any_depth([0]), name)

    def find(
        self, storage: Storage | ListedOnce, control: Control, *, leaving_out: Collection[str] = ()
    ) -> list[FileEntry]:
        """All that matches and is not a folder, in the order of the paths."""
        closed = {folder.casefold() for folder in leaving_out}

        def walk(folder: str, places: set[int]) -> Iterator[FileEntry]:
            control.check()
            if folder.count("/") > MAX_DEPTH:
                raise StepError(f"The folders are nested more than {MAX_DEPTH} deep.")
            for entry in storage.entries(folder):
                name = posixpath.basename(entry.path)
                after = self._advance(places, name)
                if not stat.S_ISDIR(entry.mode):
                    if len(self._names) in after:
                        yield entry
                elif (deeper := after - {len(self._names)}) and entry.path.casefold() not in closed:
                    yield from walk(entry.path, deeper)

        return sorted(walk(self.base, self._past_any_depth([0])))

    def require_same_case(self, storage: Storage) -> None:
        """A folder that isn't there yet is empty, but one that is there in other letters is a typing slip."""
        paths = accumulate(filter(None, self.base.split("/")), posixpath.join)
        if not (absent := next((path for path in paths if not storage.find(path)), "")):
            return
        beside: list[str] = []
        with suppress(StepError):  # the folder above need not be open to us
            beside = [entry.path for entry in storage.entries(posixpath.dirname(absent)) if stat.S_ISDIR(entry.mode)]
        if absent not in beside and (meant := [path for path in beside if path.casefold() == absent.casefold()]):
            raise StepError(
                "A folder in the pattern is spelt with other capital letters than the real one. Correct the pattern.",
                detail=f"There is no folder “{absent}”, but there is “{meant[0]}”. Correct the pattern.",
            )

    def _advance(self, places: set[int], name: str) -> set[int]:
        """Where in the pattern we may be after this name, given where we may have been before it."""
        parts = [(place, self._names[place]) for place in places]
        if is_unfinished(name):
            parts = [(place, part) for place, part in parts if is_unfinished(part) and not is_draft(name)]
        return self._past_any_depth([place + (part != "**") for place, part in parts if self._matches[part](name)])

    def _past_any_depth(self, places: Sequence[int]) -> set[int]:
        skipped = [place + 1 for place in places if self._names[place : place + 1] == ["**"]]
        return {*places, *(self._past_any_depth(skipped) if skipped else [])}
