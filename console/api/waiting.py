"""What a run waits for, as the API gives it."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

import msgspec
from pydantic import BaseModel, Field

from runs.models import Run
from runs.waiting.conditions import Condition


class RunConditionOut(BaseModel):
    kind: Literal["integration"]
    integration: str
    match: Literal["latest", "same_day"]
    due_at: datetime | None = Field(description="The first of its due times that are paired with this run's.")
    last_due_at: datetime | None
    met: bool
    reason: str
    runs: list[int] = Field(description="Those that met it (the latest 20), or the one that is in the way.")


class FileConditionOut(BaseModel):
    kind: Literal["file"]
    connection: str
    pattern: str = Field(description="With its expressions filled in.")
    met: bool
    reason: str
    files: list[str] = Field(description="The first 20 that match.")


class ReleaseOut(BaseModel):
    by: str
    reason: str


class WaitOut(BaseModel):
    waiting_for: list[RunConditionOut | FileConditionOut] = Field(description="The conditions that hold it back now.")
    conditions: list[RunConditionOut | FileConditionOut] = Field(description="All of them, met or not.")
    gives_up_at: datetime | None
    waited_until: datetime | None
    release: ReleaseOut | None


def wait_of(run: Run, conditions: Sequence[Condition]) -> dict[str, Any]:
    listed = msgspec.to_builtins(list(conditions))
    return {"conditions": listed, "waiting_for": [each for each in listed if run.gives_up_at and not each["met"]]}
