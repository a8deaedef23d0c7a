"""Archiving or deleting the files that a step took, once its run has succeeded."""

import posixpath
from contextlib import suppress

from console.flows.context import Context
from console.flows.errors import StepError
from console.flows.storage.base import Changed, FileEntry, Storage
from console.flows.storage.pattern import Glob

MAX_NAMED = 10


class Disposal:
    """The records have been delivered by then, so a file that won't move fails nothing."""

    def __init__(self, storage: Storage, pattern: Glob, context: Context) -> None:
        self._storage, self._pattern, self._context = storage, pattern, context
        self._moves: dict[FileEntry, str | None] = {}
        self._marked: dict[FileEntry, list[FileEntry]] = {}  # the files that each marker is there for
        self.gone: set[FileEntry] = set()
        self.stuck: list[FileEntry] = []  # they stay until a later run can remove them

    def plan(self, entry: FileEntry, folder: str | None) -> None:
        """The file is to go to that folder, or with None to be deleted."""
        self._moves[entry] = folder

    def note_marker(self, marker: FileEntry, entry: FileEntry) -> None:
        self._marked.setdefault(marker, []).append(entry)

    def remove_files(self) -> None:
        self._storage.release(*self._moves)
        for entry, folder in self._moves.items():
            try:
                self._remove(entry, folder)
            except Changed:
                self._context.say(f"“{entry.path}” changed after it was taken, so it was left where it is.")
            except StepError as error:
                self._context.say(f"“{entry.path}” stays where it is until a later run can remove it. {error.message}")
                self.stuck.append(entry)
            else:
                self.gone.add(entry)

    def remove_markers(self) -> None:
        """Each follows its files, once all of them have gone."""
        for marker, files in self._marked.items():
            if self.gone.issuperset(files):
                with suppress(Changed, StepError):  # one that stays is too old to vouch for a later file
                    self._remove(marker, self._moves[files[0]])

    def _remove(self, entry: FileEntry, folder: str | None) -> None:
        storage, control = self._storage, self._context.control
        control.before_write()
        others = [other for other in storage.bundled_with(entry) if other not in self._marked]
        untaken = [other for other in others if other not in self._moves or (self._moves[other] and not folder)]
        names = ", ".join(f"“{posixpath.basename(other.path)}”" for other in untaken[:MAX_NAMED])
        if untaken and folder is None:
            raise StepError(f"It came with {names}, which would be deleted unread. Archive such messages instead.")
        try:
            if folder is None:
                storage.delete(entry)
            else:
                storage.move(entry, posixpath.join(folder, self._pattern.below_base(entry.path)), control)
        except Changed:
            if storage.find(entry.path):
                raise
        if untaken:
            self._context.say(f"“{entry.path}” came with {names}, which this step did not take. They moved together.")
