"""Makes several calls at once, and gives them back in their order."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass
from enum import Enum, auto
from queue import Empty, SimpleQueue
from time import monotonic
from typing import Generic, TypeVar

from console.flows.host import Control, Halted

AHEAD = 4  # times `parallel`: how far other calls go on while one is slow
MAX_HELD_BYTES = 16_000_000  # of requests and replies that wait for their turn. Larger ones make for fewer at once.
SOON = 0.05  # seconds: calls that will start within this time are prepared together
LEAD = 5  # when a fifth of those are left, the next are prepared while they go


class TaskStage(Enum):
    WAITING = auto()
    PREPARED = auto()
    RUNNING = auto()
    DONE = auto()


@dataclass(eq=False, slots=True, kw_only=True)
class CallTask:
    address: Hashable = None  # tasks with the same one go one after another. None is an address of its own.
    stage: TaskStage = TaskStage.WAITING  # one that needs no call is DONE from the start
    error: BaseException | None = None
    size: int = 0  # in bytes


T = TypeVar("T", bound=CallTask)


class Dispatcher(ABC, Generic[T]):
    """Only `perform` runs in other threads. After a failure no later task starts until that failure has been given
    back, since the step may then end.
    """

    def __init__(self, parallel: int, control: Control) -> None:
        self._parallel, self._control = parallel, _Closable(control)
        self._pool = ThreadPoolExecutor(parallel + 1, "call")
        self._coming: Iterator[T] = iter(())
        self._window: deque[T] = deque()  # taken, and not yet given back
        self._finished: SimpleQueue[T] = SimpleQueue()
        self._running = 0
        self._largest = 1
        self._recent: deque[float] = deque()  # when the latest tasks finished, by `_clock`
        self._seconds_preparing = 0.0
        self._unstarted = 0  # of those that were prepared
        self._in_background: Collection[T] = ()

    @abstractmethod
    def prepare(self, tasks: Sequence[T], background: Executor | None) -> None:
        """These are about to start. With a `background`, part of the work may go on there."""

    @abstractmethod
    def await_prepared(self) -> None:
        """Returns when that part is done."""

    @abstractmethod
    def perform(self, task: T, control: Control) -> None:
        """What it raises is left in the task's `error`."""

    @abstractmethod
    def settle(self, task: T) -> None:
        """As soon as it has been performed, in or out of turn. It may set the task's `error`, but not raise."""

    @abstractmethod
    def idle(self) -> None:
        """Nothing has finished for a while."""

    def in_order(self, tasks: Iterable[T]) -> Iterator[T]:
        self._coming = iter(tasks)
        while first := self._at(0):
            if first.stage is TaskStage.DONE:
                yield self._window.popleft()
            else:
                self._start(self._startable())
                self._await_some()

    def finish(self) -> list[T]:
        """Lets the calls that have left end, and no other leave. Returns the tasks that were not given back."""
        self._control.is_closed = True
        self._pool.shutdown()
        self._settle_finished()
        return list(self._window)

    def _at(self, position: int) -> T | None:
        if position == len(self._window):
            if position * self._largest > MAX_HELD_BYTES or (task := next(self._coming, None)) is None:
                return None
            self._window.append(task)
            self._largest = max(self._largest, task.size)
        return self._window[position]

    def _ahead(self, most: int) -> Iterator[T]:
        for position in range(most):
            if (task := self._at(position)) is None or task.error:
                return
            yield task

    def _startable(self) -> list[T]:
        found: list[T] = []
        busy: set[Hashable] = set()
        for task in self._ahead(AHEAD * self._parallel):
            if task.stage is TaskStage.DONE:
                continue
            if task.stage is not TaskStage.RUNNING and (task.address is None or task.address not in busy):
                found.append(task)
            if self._running + len(found) == self._parallel:
                break
            busy.add(task.address)
        return found

    def _start(self, tasks: list[T]) -> None:
        began = monotonic()
        if due := [task for task in tasks if task.stage is TaskStage.WAITING]:
            self._prepare(due, len(self._recent), None)
        elif any(task in self._in_background for task in tasks):
            self.await_prepared()
            self._in_background = ()
        elif tasks and self._unstarted <= len(self._recent) // LEAD > 1 and not self._in_background:
            self._prepare([], len(self._recent) - self._unstarted, self._pool)
        self._seconds_preparing += monotonic() - began
        for task in tasks:
            task.stage = TaskStage.RUNNING
            self._running += 1
            self._unstarted -= 1
            if self._parallel == 1:
                self._work(task)
            else:
                self._pool.submit(self._work, task)

    def _prepare(self, due: list[T], wanted: int, background: Executor | None) -> None:
        """With them go following ones, up to as many as have just finished within the time that counts as soon."""
        group = dict.fromkeys(due)
        for task in self._ahead(len(self._window) + wanted):
            if len(group) >= wanted:
                break
            if task.stage is TaskStage.WAITING:
                group[task] = None
        if group:
            self.prepare(list(group), background)
        for task in group:
            task.stage = TaskStage.PREPARED
        self._unstarted += len(group)
        self._in_background = group if background else ()

    def _clock(self) -> float:
        """It stands still while tasks are prepared, or a slow disk would make for ever smaller groups."""
        return monotonic() - self._seconds_preparing

    def _work(self, task: T) -> None:
        try:
            self.perform(task, self._control)
        except BaseException as error:
            task.error = error
        self._finished.put(task)

    def _await_some(self) -> None:
        try:
            task = self._finished.get(timeout=SOON)
        except Empty:
            self.idle()
            task = self._finished.get()
        self._settle(task)
        self._settle_finished()

    def _settle_finished(self) -> None:
        while not self._finished.empty():
            self._settle(self._finished.get())

    def _settle(self, task: T) -> None:
        task.stage = TaskStage.DONE
        self._running -= 1
        self._largest = max(self._largest, task.size)
        self._recent.append(now := self._clock())
        while self._recent[0] < now - SOON:
            self._recent.popleft()
        self.settle(task)


class _Closable:
    """The run's `Control`, which also halts calls that are between tries once the step has ended."""

    def __init__(self, control: Control) -> None:
        self._control, self.is_closed = control, False

    def check(self) -> None:
        self._control.check()
        self._require_open()

    def before_write(self) -> None:
        self._control.before_write()
        self._require_open()

    def sleep(self, seconds: float) -> None:
        self._require_open()
        self._control.sleep(seconds)

    def cancelling(self, cancel: Callable[[], None]) -> AbstractContextManager[None]:
        return self._control.cancelling(cancel)

    def _require_open(self) -> None:
        if self.is_closed:
            raise Halted
