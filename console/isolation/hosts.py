"""A flow's `Host` in a child. It opens connections and looks for halts itself, and passes the rest to the parent."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from itertools import dropwhile
from typing import Any

from console.common.stopwatch import Stopwatch
from console.flows.host import Failure, FlowOutcome, Halted, StepReport
from console.isolation.proxies import Copied, Proxy
from console.isolation.tasks import ChildLost, Parent

# How long the parent's leave to write holds. It is refused a third of a lease before the run could be ended.
LEAVE_SECONDS = 0.05


class ChildHost(Proxy):
    """Besides the members of `Host`, the parent's host has `connection(code)` and `shared_state`."""

    def __init__(self, parent: Parent, copied: Copied) -> None:
        super().__init__(parent, copied)
        self._begun = 0
        self._asked: Stopwatch | None = None
        token = parent.token
        vars(self.control).update(
            check=token.check, sleep=token.sleep, cancelling=token.cancelling, before_write=self._before_write
        )

    def _before_write(self) -> None:
        """Asking before each of many quick calls would take a fifth of their time."""
        if not self._asked or self._asked.seconds() > LEAVE_SECONDS:
            asked = Stopwatch()
            self._parent.call("control.before_write")
            self._asked = asked
        self._parent.token.check()

    def connect(self, code: str) -> AbstractContextManager[Any]:
        return self.connection(code).open(shared_state(self._parent))  # type: ignore[no-any-return]

    def progress(self, steps: Sequence[StepReport]) -> None:
        """Were the child to die, the parent must know each step that began. A loop's later turns can wait."""
        self._parent.show(steps, at_once=len(steps) > self._begun)
        self._begun = len(steps)


def shared_state(parent: Parent) -> Any:
    """The `shared_state` of whatever the parent serves."""
    return Proxy(parent, path="shared_state.")


def cut_short(steps: Sequence[StepReport], cause: Halted | ChildLost) -> FlowOutcome:
    """The outcome of a flow whose child was killed or lost, after it had shown these steps."""
    running = [step for step in steps if step.status == "running"]
    for step in dropwhile(lambda step: step.status != "running", steps):  # the later ones are inside it
        step.is_stale = True
    for step in running:
        step.status = "aborted" if isinstance(cause, Halted) else "failed"
    if isinstance(cause, Halted):
        return FlowOutcome(list(steps), halted=True)
    message = f"The process that ran it {cause}."
    # Inside a loop, the flow may have moved on since it was last shown.
    if not (blamed := [step for step in running if step.type == "for_each"] or running[-1:]):
        return FlowOutcome(list(steps), failure=Failure("", message))
    blamed[0].message = message
    return FlowOutcome(list(steps), failure=Failure(blamed[0].id, message))
