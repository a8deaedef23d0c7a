"""People who use Tickwell meanwhile, and who carry on when it does not answer."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import cycle
from random import Random
from threading import Event, Thread

import httpx2

from benchmarks.chaos.neighbours import Neighbour
from benchmarks.chaos.payments import Payer
from benchmarks.chaos.plans import Plan

UNANSWERED = (httpx2.TransportError, AssertionError)


@contextmanager
def at_work(
    planned: list[Plan], payers: list[Payer], neighbours: list[Neighbour], seed: int, lease: float
) -> Iterator[None]:
    submitting, attending = Random(f"{seed} people"), Random(f"{seed} clerk")
    next_payer = cycle(payers)
    street = deque(neighbours)

    def submit() -> None:
        """On a tenth of the integrations, so that those have runs in line."""
        plan = submitting.choice(planned[::10])
        plan.submitted.append(plan.feed.submit())

    def change_neighbour() -> None:
        street[-1].evict()
        street.rotate(-1)
        street[-1].move_in()

    with (
        _repeating(submit, 0.5),
        _repeating(lambda: next(next_payer).attend(attending, patience=4 * lease), 0.1),
        _repeating(change_neighbour, 2 * lease),
    ):
        yield


@contextmanager
def _repeating(action: Callable[[], None], pause: float) -> Iterator[None]:
    done = Event()

    def repeat() -> None:
        while not done.is_set():
            with suppress(*UNANSWERED):
                action()
            done.wait(pause)

    thread = Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
    thread.join()
