"""One value in the state that a connection's runs share."""

from collections.abc import Callable
from hashlib import sha256
from typing import Any, Generic, TypeVar

import msgspec

from console.flows.shared_state import SharedState

T = TypeVar("T", bound=msgspec.Struct)


def name_of(kind: str, *parts: Any) -> str:
    """Names are stored in the clear, so no part may be a secret that could be guessed."""
    return f"{kind}:{sha256(msgspec.json.encode(parts)).hexdigest()}"


class SharedValue(Generic[T]):
    def __init__(self, state: SharedState, name: str, type: type[T]) -> None:
        self.state, self.name, self.type = state, name, type

    def change(self, changed: Callable[[T, float], T]) -> tuple[T, float]:
        """`changed` gets the value and the time, and is called again if another run changes the value meanwhile.

        Returns what it gave, and the time. A value that stays the same is not written.
        """
        while True:
            text, version, now = self.state.read(self.name)
            old = msgspec.json.decode(text or "{}", type=self.type)
            new = changed(old, now)
            if new == old or self.state.replace(self.name, version, msgspec.json.encode(new).decode()):
                return new, now

    def read(self) -> tuple[T, float]:
        return self.change(lambda value, _: value)
