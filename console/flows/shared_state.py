"""What a connection's runs have in common, in whichever process or machine they run: tokens, and the pace of calls."""

from typing import NamedTuple, Protocol


class Stored(NamedTuple):
    text: str  # empty if nothing is stored
    version: int
    now: float  # in seconds, by the one clock that all machines share


class SharedState(Protocol):
    """Texts by name, kept as secrets are. Any thread may call it."""

    def read(self, name: str) -> Stored:
        """It may be a tenth of a second out of date."""

    def replace(self, name: str, version: int, text: str) -> bool:
        """Commits the text, unless another has been stored since that version was read."""
