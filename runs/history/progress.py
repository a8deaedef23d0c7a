"""How far a running run has got, and how long its step will still take at the pace so far."""

from time import time
from typing import Any, NamedTuple

from console.common.wording import counted
from console.flows.step import step_name
from runs.models import Run, Status

MIN_SECONDS = 2  # of work, before its pace says anything


class StepProgress(NamedTuple):
    step: str
    name: str
    records: int | None = None  # given so far, or else counted
    unit: str | None = None  # of `done` and `total`
    done: int | None = None
    total: int | None = None
    share: float | None = None
    seconds_left: int | None = None

    @property
    def amount(self) -> str:
        """As in “1,200 of 5,000 records” or “80,000 records so far”."""
        parts = []
        if self.total and self.unit and (self.total > 1 or self.unit == "record"):
            parts.append(f"{self.done:,} of {counted(self.total, self.unit)}")
        if self.records and self.unit != "record":
            parts.append(f"{counted(self.records)} so far")
        return ", ".join(parts)

    @property
    def percent(self) -> int:
        return int((self.share or 0) * 100)

    @property
    def time_left(self) -> str:
        """No more exact than an estimate deserves."""
        if (seconds := self.seconds_left) is None:
            return ""
        if seconds < 10:
            return "a few seconds"
        if seconds < 55:
            return f"about {round(seconds, -1)} s"
        hours, minutes = divmod(round(seconds / 60) if seconds < 3600 else round(seconds / 600) * 10, 60)
        return "about" + f" {hours} h" * bool(hours) + f" {minutes} min" * bool(minutes)


def of_run(run: Run) -> StepProgress | None:
    """That of the outermost running step whose total is known, such as a loop, or else of the innermost."""
    if run.status != Status.RUNNING:
        return None
    running = [of_step(step) for step in run.steps if step["status"] == "running"]
    return next((each for each in running if each.share is not None), running[-1] if running else None)


def of_step(step: dict[str, Any]) -> StepProgress:
    if not (stored := step.get("progress")):
        return StepProgress(step["id"], step_name(step))
    found = StepProgress(step["id"], step_name(step), stored["given"] or step["records"] or None)
    if stored["share"] is None:
        return found
    share, seconds = min(float(stored["share"]), 1), time() - float(stored["since"])
    if stored["total"]:
        found = found._replace(unit=stored["unit"], done=stored["done"], total=stored["total"])
    left = round(seconds * (1 - share) / share) if 0 < share < 1 and seconds >= MIN_SECONDS else None
    return found._replace(share=round(share, 4), seconds_left=left)


def so_far(step: dict[str, Any]) -> dict[str, Any]:
    """A running step's time and records, which its report gains only when it ends."""
    if not (stored := step.get("progress")):
        return {}
    seconds = float(step["seconds"]) + max(time() - float(stored["began"]), 0)
    return {"seconds": seconds, "records": step["records"] or stored["given"] or None}
