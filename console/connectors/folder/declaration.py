from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, StringConstraints

from console.connectors.base import ConnectionType
from console.connectors.egress_policy import check_path
from console.flows.fields import Kind, setting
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
    ] = setting(
        Kind.TEXT,
        "Folder",
        "It must exist already. Steps can reach everything inside it, and nothing outside.",
        examples=["/srv/exchange/outbox"],
    )
