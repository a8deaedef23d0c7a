import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, StringConstraints

from console.connectors.base import ConnectionType, Tested
from console.connectors.egress_policy import check_path, is_own
from console.connectors.folder.driver import LocalFolder
from console.flows.storage.base import STORAGE


def _full_path(text: str) -> str:
    text = text.strip('"')  # as a file manager copies it
    if "\x00" in text or not Path(text).is_absolute():
        raise ValueError("Give the folder's full path, such as /srv/exchange/outbox.")
    check_path(text)
    return text


class Folder(ConnectionType):
    label = "Folder"
    summary = "Reads and writes files in a folder on the worker's machine, or on a share that is mounted there."
    icon = "folder"
    family = STORAGE

    type: Literal["folder"] = "folder"
    path: Annotated[
        str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000), AfterValidator(_full_path)
    ] = Field(
        title="Folder",
        description="It must exist already. Steps can reach everything inside it, and nothing outside.",
        examples=["/srv/exchange/outbox"],
    )

    @contextmanager
    def open(self) -> Iterator[LocalFolder]:
        folder = LocalFolder(self.code, Path(self.path), name=self.name, off_limits=is_own)
        folder.require_folder()
        yield folder

    def test(self) -> Tested:
        with self.open() as folder:
            may = "read and write" if os.access(self.path, os.W_OK) else "read, but not write,"
            return Tested(f"{folder.describe()} Tickwell may {may} there.")
