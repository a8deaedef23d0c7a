"""A task is a function that runs in a child. Its first argument is the `Parent`, and the others are pickled."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, Generic, Protocol, TypeVar

from console.flows.cancellation import CancelToken

T = TypeVar("T")


class Parent(Protocol):
    """What a task has of the process that gave it."""

    @property
    def token(self) -> CancelToken:
        """Stopped when the parent asks the task to stop."""

    def call(self, method: str, /, *arguments: Any, **options: Any) -> Any:
        """Calls a method of `Task.served`, such as "memory.recall". Any thread may, and they take turns."""

    def show(self, progress: Any, *, at_once: bool) -> None:
        """From now on, a fresh copy of this goes to `Task.on_progress` every so often."""


@dataclass(slots=True)
class Task(Generic[T]):
    function: Callable[..., T]
    arguments: Sequence[Any]
    token: CancelToken = field(default_factory=CancelToken)
    served: object = None
    on_progress: Callable[[Any], None] = lambda _: None
    connectors: Sequence[str] = ()  # the types of connection that it uses

    def answer(self, method: str, arguments: Sequence[Any], options: dict[str, Any]) -> Any:
        return attrgetter(method)(self.served)(*arguments, **options)


class ChildLost(Exception):
    """The child ended in mid-task, or never started. The text says why, to follow "The process"."""
