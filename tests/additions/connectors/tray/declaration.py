from contextlib import nullcontext
from pathlib import Path
from typing import Literal

from console.connectors.base import ConnectionType, Tested
from console.connectors.folder.driver import LocalFolder
from console.flows.fields import Kind, setting
from console.flows.storage.base import STORAGE


class Tray(ConnectionType):
    label = "In tray"
    summary = "Holds files."
    icon = "folder"
    family = STORAGE

    type: Literal["tray"] = "tray"
    place: str = setting(Kind.TEXT, "Place")

    def open(self):
        return nullcontext(LocalFolder(self.code, Path(self.place)))

    def test(self):
        return Tested("It is there.")
