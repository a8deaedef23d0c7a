"""Storage with real folders, where a file is written under a draft name and then renamed."""

import posixpath
import stat
from abc import abstractmethod
from collections.abc import Iterable
from contextlib import suppress
from itertools import accumulate

from console.flows.errors import StepError
from console.flows.host import Control
from console.flows.storage.base import FileEntry, Hidden, IfExists, Storage
from console.flows.storage.paths import draft_beside


class FileSystem(Storage):
    def _put(self, path: str, chunks: Iterable[bytes], control: Control, if_exists: IfExists) -> str:
        draft = draft_beside(path)
        try:
            self._create(draft, chunks)
            control.before_write()
            with self._publishing():
                replace = if_exists == "replace"
                return self._place(path, if_exists, lambda name: self._rename(draft, name, replace=replace))
        except BaseException:
            with suppress(OSError):
                self._remove(draft)
            raise

    def _move(self, entry: FileEntry, path: str) -> None:
        self._place(path, "keep_both", lambda name: self._rename(entry.path, name, replace=False))

    def _delete(self, entry: FileEntry) -> None:
        self._remove(entry.path)

    def _enter(self, folder: str, *, make: bool = False) -> bool:
        """Whether every name on the way down is a real folder. One that is hidden is taken to be."""
        for path in accumulate(folder.split("/") if folder else [], posixpath.join):
            try:
                entry = self._look(path)
            except Hidden:
                if make:
                    with suppress(OSError):
                        self._make_folder(path)
                continue
            if make and not entry:
                with suppress(FileExistsError):
                    self._make_folder(path)
                entry = self._look(path)
            if not entry:
                self._stat("")  # the connection's own folder must be there
                return False
            if not stat.S_ISDIR(entry.mode):
                kind = "a link, and links are not followed" if stat.S_ISLNK(entry.mode) else "a file, not a folder"
                raise StepError(f"One of the path's folders is {kind}.", detail=f"“{path}” is {kind}.")
        return True

    # Each of these raises OSError when it fails.

    @abstractmethod
    def _create(self, path: str, chunks: Iterable[bytes]) -> None: ...

    @abstractmethod
    def _make_folder(self, path: str) -> None: ...

    @abstractmethod
    def _rename(self, path: str, to: str, *, replace: bool) -> None:
        """Without `replace`, raises FileExistsError if the name is taken, however recently."""

    @abstractmethod
    def _remove(self, path: str) -> None: ...
