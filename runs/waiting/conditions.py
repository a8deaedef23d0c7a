"""What one run waits for, as `Run.conditions` stores it. It is sealed with the run, so its spelling must not change."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Literal

import msgspec

from console.common.wording import first_few, quoted
from runs.models import Run

MAX_NAMED = 20  # of the runs or files that met a condition
NOT_ARRIVED = "It has not arrived."


class RunCondition(msgspec.Struct, frozen=True, tag_field="kind", tag="integration"):
    """The due times of another integration, from `due_at` to `last_due_at`, have succeeded."""

    integration: str
    match: Literal["latest", "same_day"]
    name: str = ""
    due_at: datetime | None = None
    last_due_at: datetime | None = None
    met: bool = False
    reason: str = ""
    runs: tuple[int, ...] = ()  # those that met it, or the one that is in the way

    @property
    def subject(self) -> str:
        return f"“{self.name or self.integration}”"

    @property
    def sentence(self) -> str:
        return _sentence(self)

    @property
    def identity(self) -> tuple[object, ...]:
        return self.integration, self.due_at, self.last_due_at


class FileCondition(msgspec.Struct, frozen=True, tag_field="kind", tag="file"):
    """Some file matches the pattern, whose expressions are filled in, and none that does is still changing."""

    connection: str
    pattern: str
    met: bool = False
    reason: str = NOT_ARRIVED
    files: tuple[str, ...] = ()
    is_watched: bool = True  # otherwise looking again could change nothing

    @property
    def subject(self) -> str:
        return f"the file {quoted(self.pattern)} on “{self.connection}”"

    @property
    def sentence(self) -> str:
        return _sentence(self)

    @property
    def identity(self) -> tuple[object, ...]:
        return self.connection, self.pattern


Condition = RunCondition | FileCondition


def stored(run: Run) -> list[Condition]:
    return from_json(run.conditions)


def from_json(conditions: object) -> list[Condition]:
    return msgspec.convert(conditions or [], list[Condition])


def as_json(conditions: Iterable[Condition]) -> object:
    return msgspec.json.decode(msgspec.json.encode(list(conditions)))


def all_met(conditions: Iterable[Condition]) -> bool:
    return all(condition.met for condition in conditions)


def lacks_a_file(run: Run) -> bool:
    """Then there is no need to judge the rest: whoever sees the file will."""
    return any(each["kind"] == "file" and not each["met"] for each in run.conditions or ())


def unmet_in_words(conditions: Sequence[Condition]) -> str:
    """To follow “waiting for”."""
    unmet = [condition.sentence for condition in conditions if not condition.met]
    return first_few(unmet, 3) if unmet[3:] else " and ".join(unmet)


def _sentence(condition: Condition) -> str:
    """As in: “Load AP” (run 12 failed)"""
    reason = condition.reason.removesuffix(".")
    return f"{condition.subject} ({reason[:1].lower()}{reason[1:]})" if reason else condition.subject
