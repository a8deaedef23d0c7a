"""A task run in the calling thread, as tests and the demo run them. It sees copies, just as it would in a child."""

import pickle
from typing import Any, TypeVar

from console.isolation.tasks import Task

T = TypeVar("T")


def run(task: Task[T]) -> T:
    return _copy(task.function(_Parent(task), *_copy(task.arguments)))


class _Parent:
    def __init__(self, task: Task[Any]) -> None:
        self._task, self.token = task, task.token

    def call(self, method: str, /, *arguments: Any, **options: Any) -> Any:
        return _copy(self._task.answer(method, *_copy((arguments, options))))

    def show(self, progress: Any, *, at_once: bool) -> None:
        self._task.on_progress(progress)


def _copy(value: T) -> T:
    return pickle.loads(pickle.dumps(value))  # type: ignore[no-any-return]
