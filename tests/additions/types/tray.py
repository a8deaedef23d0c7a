from contextlib import nullcontext
from pathlib import Path
from typing import Literal

from console.connections.base import ConnectionType, Tested
from console.connections.guards import is_own
from console.flows.storage.base import STORAGE
from console.flows.storage.local import LocalFolder


class Tray(ConnectionType):
    label = "In tray"
    summary = "Holds files."
    icon = "folder"
    family = STORAGE

    type: Literal["tray"] = "tray"
    place: str

    def open(self):
        return nullcontext(LocalFolder(self.code, Path(self.place), off_limits=is_own))

    def test(self):
        return Tested("It is there.")
