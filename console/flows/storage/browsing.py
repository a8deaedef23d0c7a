"""Looking into a folder to choose files. It only lists, so even a server that removes what is read keeps them."""

import posixpath
import stat
from datetime import UTC, datetime
from typing import NamedTuple

from console.flows.messages import UNATTENDED
from console.flows.storage.base import FileEntry, Storage
from console.flows.storage.paths import inside, is_text
from console.flows.storage.pattern import Glob, ListedOnce, is_unfinished
from console.flows.storage.proposals import all_of_its_type, only, pattern_like

MAX_LISTED = 200
MAX_NAMED = 8  # of a pattern's matches


class ListedFile(NamedTuple):
    path: str  # an attachment has only its name
    size: int | None
    modified_at: datetime | None

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)


class PatternMatches(NamedTuple):
    """What a pattern matches now."""

    pattern: str
    meaning: str
    total: int
    newest: list[str]


class FolderListing(NamedTuple):
    path: str
    folders: list[str]  # by name
    files: list[ListedFile]  # the newest first
    left_out: int  # there are that many more of the two
    notes: list[str]
    patterns: list[PatternMatches]  # for the chosen file, the likeliest first


class _Listings(ListedOnce):
    def __init__(self, storage: Storage) -> None:
        super().__init__(storage)
        self.has_bundles = storage.has_bundles

    def matching(self, pattern: str) -> list[FileEntry]:
        return _files_among(Glob(pattern, in_bundles=self.has_bundles).find(self, UNATTENDED))

    def shown(self, entry: FileEntry) -> str:
        return posixpath.basename(entry.path) if self.has_bundles else entry.path


def browse(storage: Storage, *, folder: str = "", search: str = "", file: str = "") -> FolderListing:
    """`search` is part of the names to list. `file` is the name of one in the folder, to propose patterns for."""
    listings, folder = _Listings(storage), "" if storage.has_bundles else inside(folder)
    entries = listings.entries(folder)
    below = [] if storage.has_bundles else [entry for entry in entries if stat.S_ISDIR(entry.mode)]
    names = sorted((posixpath.basename(entry.path) for entry in below), key=str.casefold)
    folders = [name for name in names if is_text(name) and not is_unfinished(name)]
    files: dict[str, FileEntry] = {}  # many messages may have an attachment of one name
    for entry in listings.matching("*") if storage.has_bundles else _files_among(entries):
        files.setdefault(posixpath.basename(entry.path), entry)
    patterns = _patterns(listings, listings.shown(files[file]), list(files)) if file in files else []

    sought = search.strip().casefold()
    folders = [name for name in folders if sought in name.casefold()]
    found = [entry for name, entry in files.items() if sought in name.casefold()]
    listed = [
        ListedFile(listings.shown(entry), entry.size if storage.tells_sizes else None, _modified_at(entry))
        for entry in found[:MAX_LISTED]
    ]
    left_out = len(folders[MAX_LISTED:]) + len(found[MAX_LISTED:])
    return FolderListing(folder, folders[:MAX_LISTED], listed, left_out, storage.withheld(), patterns)


def _files_among(entries: list[FileEntry]) -> list[FileEntry]:
    """Those that a step would take, the newest first."""
    files = [entry for entry in entries if stat.S_ISREG(entry.mode) and is_text(entry.path)]
    finished = [entry for entry in files if not is_unfinished(posixpath.basename(entry.path))]
    return sorted(finished, key=lambda entry: (entry.modified_ns, entry.path), reverse=True)


def _patterns(listings: _Listings, path: str, beside: list[str]) -> list[PatternMatches]:
    like, same = pattern_like(path, beside), only(path)
    meanings = {like: "Files named like it"} | {same: "Only this name"}
    meanings.setdefault(all_of_its_type(path), "All files of its type")
    found = {pattern: listings.matching(pattern) for pattern in meanings}
    return [
        PatternMatches(pattern, meanings[pattern], len(files), [listings.shown(entry) for entry in files[:MAX_NAMED]])
        for pattern, files in found.items()
    ]


def _modified_at(entry: FileEntry) -> datetime | None:
    seconds = entry.modified_ns // 10**9
    return datetime.fromtimestamp(seconds, UTC) if 0 < seconds < 2**35 else None
