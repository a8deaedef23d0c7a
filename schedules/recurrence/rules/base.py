"""What every kind of rule provides."""

import re
from abc import abstractmethod
from collections.abc import Iterable
from datetime import datetime
from typing import Annotated

from pydantic import AfterValidator, Field

from console.common.errors import Problem
from schedules.recurrence.fields import Blankable
from schedules.recurrence.patterns import Anchor, Pattern
from schedules.recurrence.wording.phrases import Phrase

MAX_RULES = 50
MAX_CHARACTERS = 10_000
TOO_MANY = f"A schedule needs from 1 to {MAX_RULES} rules, counting each one that is joined by &."
TOO_LONG = f"This is too long. A schedule's expressions can have at most {MAX_CHARACTERS:,} characters in all."

_LOOKUP = re.compile(r"[{}]|lookup", re.IGNORECASE)


def _literal(text: str) -> str:
    if len(text) > MAX_CHARACTERS:
        raise ValueError(TOO_LONG)
    if _LOOKUP.search(text):
        raise ValueError("A schedule can't use a lookup or {{ }}. Write the values themselves.")
    return text


Expression = Annotated[str, Field(coerce_numbers_to_str=True), AfterValidator(_literal)]


class RecurrenceRule(Blankable):
    @property
    def parts(self) -> int:
        """How many rules this counts as."""
        return 1

    @property
    def characters(self) -> int:
        """How long its expressions are."""
        return 0

    @property
    def follows_start(self) -> bool:
        """Whether the moment of starting may affect its later times."""
        return True

    @abstractmethod
    def patterns(self, anchor: Anchor) -> list[Pattern]: ...

    @abstractmethod
    def phrases(self, start: datetime | None) -> list[Phrase]:
        """The rule in words. `start` is From, if the schedule has one."""

    def problems(self) -> Iterable[Problem]:
        """Faults that block saving and starting. A stored rule that has one keeps firing as before."""
        return ()

    def notes(self, start: datetime) -> Iterable[str]:
        """What the rule does that the person who wrote it may not expect."""
        return ()
