"""Tells files that have stopped changing from those that are still being written."""

from collections.abc import Callable

from console.flows.storage.base import FileEntry, Storage

STILL_SECONDS = 3.0
STILL_SECONDS_IN_DOUBT = 60.0  # for a file that may end in mid-line
MAX_LOOKS = 3


class StabilityWatch:
    """All files are watched together, so a wait for one counts for the others.

    A modification time proves nothing, since it may be preserved from elsewhere or come from another clock.
    """

    def __init__(self, storage: Storage, sleep: Callable[[float], None]) -> None:
        self._storage = storage
        self._sleep = sleep
        self._waited = 0.0
        self._still_since: dict[FileEntry, float] = {}  # on the scale of `_waited`

    def settle(
        self, files: list[FileEntry], look_again: Callable[[], list[FileEntry]]
    ) -> tuple[list[FileEntry], list[FileEntry]]:
        """Those of the files that have been still for some seconds, and those that keep changing."""
        paths = {file.path for file in files}
        for _ in range(MAX_LOOKS):
            if not (wait := max((self._remaining(file, STILL_SECONDS) for file in files), default=0)):
                break
            self._wait(wait)
            files = [file for file in look_again() if file.path in paths]
        changing = {file for file in files if self._remaining(file, STILL_SECONDS)}
        return [file for file in files if file not in changing], sorted(changing)

    def is_surely_stable(self, file: FileEntry) -> bool:
        return not self._remaining(file, STILL_SECONDS_IN_DOUBT)

    def wait_out_stall(self, file: FileEntry) -> None:
        """Returns once the file has been still for a minute. Raises `Changed` as soon as it is not."""
        while wait := self._remaining(file, STILL_SECONDS_IN_DOUBT):
            self._wait(min(wait, STILL_SECONDS or wait))
            self._storage.require_unchanged(file)

    def _remaining(self, file: FileEntry, seconds: float) -> float:
        """How much longer the file must stay as it is, to have been still for that long."""
        since = min(self._waited - self._storage.still_for(file), self._still_since.get(file, self._waited))
        self._still_since[file] = since
        return max(0.0, round(since + seconds - self._waited, 3))

    def _wait(self, seconds: float) -> None:
        self._sleep(seconds)
        self._waited += seconds
