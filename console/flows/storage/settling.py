"""Tells files that are complete from those that are still being written."""

from collections.abc import Callable

from console.flows.host import Control
from console.flows.storage.base import Entry, Storage

STILL_SECONDS = 3.0
MOST_LOOKS = 3


def settle(
    files: list[Entry], look_again: Callable[[], list[Entry]], storage: Storage, control: Control
) -> tuple[list[Entry], list[Entry]]:
    """Those of the files that have stopped changing, and those that have not. All are watched together.

    A modification time proves nothing, since it may be preserved from elsewhere or come from another clock.
    """
    still_for = {file: storage.still_for(file) for file in files}
    paths = {file.path for file in files}
    for _ in range(MOST_LOOKS):
        wait = STILL_SECONDS - min(still_for.values(), default=STILL_SECONDS)
        if wait <= 0:
            break
        control.sleep(wait)
        still_for = {
            file: STILL_SECONDS if file in still_for else storage.still_for(file)
            for file in look_again()
            if file.path in paths
        }
    return (
        [file for file, seconds in still_for.items() if seconds >= STILL_SECONDS],
        [file for file, seconds in still_for.items() if seconds < STILL_SECONDS],
    )
