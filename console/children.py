"""This process's children, in which runs, Try and Test do their work."""

import gc
from functools import cache
from threading import BoundedSemaphore, Timer
from typing import TypeVar

from django.conf import settings
from django.db import connections

from console.common.errors import Busy
from console.common.validation import parse
from console.flows.cancellation import Halt
from console.flows.definition import Flow
from console.flows.program import compile_flow
from console.flows.registry import STEPS
from console.isolation import inline
from console.isolation.pool import Pool
from console.isolation.tasks import Task

MAX_FOR_PAGES = 8  # the web server has as many threads again, so other systems can't take them all

T = TypeVar("T")

_pool: Pool | None = None
_for_pages = BoundedSemaphore(MAX_FOR_PAGES)


def start() -> None:
    """Call it before the process opens the database or starts a thread."""
    global _pool
    fill_caches()
    gc.freeze()  # or collections would write to all the memory that is shared with the fork server
    _pool = Pool(settings.RUN_MEMORY_MB * 2**20, prepare=_prepare)


def run(task: Task[T]) -> T:
    """Only the web server and workers have children. Anything else runs the task itself."""
    return _pool.run(task) if _pool else inline.run(task)


def run_for_page(task: Task[T], seconds: float) -> T:
    """For a task that someone is waiting for. It is halted after that long."""
    if not _for_pages.acquire(blocking=False):
        raise Busy("Too many tries and tests are waiting for other systems. Try again in a few seconds.")
    timer = Timer(seconds, task.token.stop, [Halt.OUT_OF_TIME])
    try:
        timer.start()
        return run(task)
    finally:
        timer.cancel()
        _for_pages.release()


def _prepare() -> None:
    # With no database to be found, a query in a child fails.
    for connection in connections.all(initialized_only=True):
        del connections[connection.alias]
    connections.settings = {}
    gc.set_threshold(20_000)


@cache
def fill_caches() -> None:
    """Or each new child would, which takes a third of its first run. Whatever is forked afterwards shares them."""
    for step in STEPS.values():
        step.form()
    say = {"id": "hello", "type": "message", "text": "Run {{ run.id + 1 }}"}
    compile_flow(parse(Flow, {"name": "Hello", "steps": [say]}))
