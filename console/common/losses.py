"""A change that would undo what someone decided, or stop what runs, is refused until the user confirms that loss.

A form confirms only the items that it showed, so any that are added meanwhile need a new confirmation.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from console.common.errors import Conflict

MAX_SHOWN = 50

Accepted = bool | Collection[str]  # all, nothing, or the things with these keys


class Lost(NamedTuple):
    key: str  # with no space in it
    name: str
    note: str


class Loss(Conflict):
    def __init__(self, lost: Sequence[Lost], heading: str, agreement: str, remedy: str = "") -> None:
        """`agreement` labels a form's tick box, and `remedy` tells a program how to agree."""
        named = "; ".join(f"{each.name}, {each.note}" for each in lost[:3])
        super().__init__(f"{heading}: {named}{' and more' if lost[3:] else ''}. {remedy}".strip())
        self.heading, self.agreement = heading, agreement
        self.shown, self.more = lost[:MAX_SHOWN], len(lost[MAX_SHOWN:])
        self.keys = [each.key for each in lost]

    def raise_unless(self, accepted: Accepted) -> None:
        if accepted is not True and not set(self.keys) <= set(accepted or ()):
            raise self
