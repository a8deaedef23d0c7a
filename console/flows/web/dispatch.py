"""Makes several calls at once, and gives them back in their order."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from typing import Generic, Protocol, TypeVar

AHEAD = 4  # times `parallel`: how far other calls go on while one is slow
MAX_HELD_BYTES = 16_000_000  # of replies that wait for their turn. Larger ones make for fewer calls at once.


class Task(Protocol):
    @property
    def address(self) -> Hashable:
        """Tasks with the same one go one after another. None stands for an address of its own."""

    @property
    def error(self) -> BaseException | None: ...

    @property
    def reply_bytes(self) -> int: ...


T = TypeVar("T", bound=Task)


class Dispatcher(Generic[T]):
    """Only the thread that iterates starts anything. After a failure it starts nothing later until that failure has
    been given back, since the step may then end.
    """

    def __init__(self, perform: Callable[[T], None], parallel: int) -> None:
        """`perform` never raises: it leaves that in the task's `error`."""
        self._perform, self._parallel = perform, parallel
        self._pool = ThreadPoolExecutor(parallel, "call")
        self._window: deque[T] = deque()
        self._running: set[T] = set()
        self._done: set[T] = set()
        self._finished: SimpleQueue[T] = SimpleQueue()
        self._largest = 1

    def run(self, tasks: Iterable[T]) -> Iterator[T]:
        if self._parallel == 1:
            for task in tasks:
                self._perform(task)
                yield task
            return
        coming = iter(tasks)
        while self._start(coming):
            if self._window[0] not in self._done:
                self._note(self._finished.get())
            while not self._finished.empty():
                self._note(self._finished.get())
            while self._window and self._window[0] in self._done:
                self._done.remove(self._window[0])
                yield self._window.popleft()

    def close(self) -> list[T]:
        """Waits for the tasks that are under way. Returns all that were performed and not given back."""
        self._pool.shutdown()
        return [task for task in self._window if task in self._running or task in self._done]

    def _start(self, coming: Iterator[T]) -> bool:
        """Starts all that may start. Returns whether any task is left."""
        room = max(1, min(AHEAD * self._parallel, MAX_HELD_BYTES // self._largest))
        taken: set[Hashable] = set()
        position = 0
        while len(self._running) < self._parallel and position < room:
            if position == len(self._window):
                if (following := next(coming, None)) is None:
                    break
                self._window.append(following)
            task = self._window[position]
            position += 1
            if task not in self._done:
                if task not in self._running and task.address not in taken:
                    self._running.add(task)
                    self._pool.submit(self._work, task)
                if task.address is not None:
                    taken.add(task.address)
            if task.error:
                break
        return bool(self._window)

    def _work(self, task: T) -> None:
        try:
            self._perform(task)
        finally:
            self._finished.put(task)

    def _note(self, task: T) -> None:
        self._running.remove(task)
        self._done.add(task)
        self._largest = max(self._largest, task.reply_bytes)
