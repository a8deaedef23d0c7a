"""A change that would undo what someone decided, or stop what runs, is refused until that loss is accepted.

A form accepts the very things that it showed, so whatever is added to them meanwhile is asked about again.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from console.common.errors import Conflict
from console.db.paging import first_of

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
        self.shown, self.keys = first_of(list(lost)), [each.key for each in lost]

    def raise_unless(self, accepted: Accepted) -> None:
        if accepted is not True and not set(self.keys) <= set(accepted or ()):
            raise self
