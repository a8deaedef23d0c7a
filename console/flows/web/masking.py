"""Tells a secret that a service only echoes from data that happens to hold it, which hiding would change."""

import re
from collections.abc import Iterator
from typing import Any

from console.common.wording import quoted
from console.flows.errors import StepError
from console.flows.records.values import Record
from console.flows.web import HIDDEN

_FOR_A_SECRET = re.compile("(?i)key$|token|secret|passw|auth|credential")
_IN_DATA = re.compile(rf"(?<![=•])(?<!%3D)(?<!Basic )(?<!Bearer ){HIDDEN}(?!•)")


def check_unchanged(records: list[Record]) -> None:
    for name in _changed(records, ""):
        raise StepError(
            f"The reply holds one of the connection's secrets at {quoted(name)}, and hiding it would change the data. "
            "Ask the service to leave that field out, or give the connection a secret that no record holds."
        )


def _changed(value: Any, name: str) -> Iterator[str]:
    if type(value) is dict:
        for inner, held in value.items():
            yield from [inner] if _IN_DATA.search(inner) else _changed(held, inner)
    elif type(value) is list:
        for held in value:
            yield from _changed(held, name)
    elif type(value) is str and _IN_DATA.search(value) and not _FOR_A_SECRET.search(name):
        yield name
