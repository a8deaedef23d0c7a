"""The marker that a sender writes beside a file to say that it is complete."""

import posixpath
import re
import stat

from console.flows.errors import StepError
from console.flows.storage.base import FileEntry, Storage


def marker_fault(name: str) -> str:
    if re.search(r"[/\\{}?]", name) or name.count("*") > 1 or name.strip() == "*":
        return "Give the marker's name, with no folder: READY, say, or *.done, where * stands for the file's name."
    return ""


class Markers:
    """`*.done` and `.done` stand for `orders.csv.done` or `orders.done`. Any other name serves its whole folder."""

    def __init__(self, name: str, storage: Storage) -> None:
        if fault := marker_fault(name):
            raise StepError(fault)
        name = name.strip().casefold()
        self._forms = [f"*{name}", name] if name.startswith(".") and "*" not in name else [name]
        self._is_marker = re.compile("|".join(re.escape(form).replace(r"\*", ".+") for form in self._forms)).fullmatch
        self._storage = storage
        self._folders: dict[str, dict[str, FileEntry]] = {}

    def is_marker(self, file: FileEntry) -> bool:
        return bool(self._is_marker(posixpath.basename(file.path).casefold()))

    def of(self, file: FileEntry) -> FileEntry | None:
        folder, name = posixpath.split(file.path)
        if folder not in self._folders:
            files = (entry for entry in self._storage.entries(folder) if stat.S_ISREG(entry.mode))
            self._folders[folder] = {posixpath.basename(entry.path).casefold(): entry for entry in files}
        stems = name.casefold(), posixpath.splitext(name)[0].casefold()
        found = (self._folders[folder].get(form.replace("*", stem)) for form in self._forms for stem in stems)
        return next(filter(None, found), None)

    def why_not_ready(self, file: FileEntry) -> str:
        """Why the file is not ready, if it isn't. A marker that is older was meant for an earlier file of its name."""
        if not (marker := self.of(file)):
            return f"“{file.path}” has no marker yet"
        if max(marker.modified_ns, marker.changed_ns) < file.modified_ns:
            return f"“{file.path}” was written after its marker, “{marker.path}”"
        return ""
