"""Deals the faults, and is the service manager that starts again whatever has died."""

import time
from collections import Counter
from contextlib import ExitStack
from random import Random

from benchmarks.chaos.faults import POSTGRESQL, Fault, Service, faults_of_children, killed
from benchmarks.chaos.targets import Target, in_mid_call
from tests.support.servers import family

DUE_TIMES_MISSED_SECONDS = 80  # an outage this long makes due times late enough for the `missed` policy
TICK_SECONDS = 0.1


class Pack:
    """Faults in shuffled order, so that each comes up."""

    def __init__(self, faults: list[Fault], random: Random) -> None:
        self.faults, self.random = faults, random
        self._left: list[Fault] = []

    def draw(self) -> tuple[Fault, list[int]] | None:
        """The next that has victims."""
        self._left = self._left or self.random.sample(self.faults, len(self.faults))
        for fault in self._left:
            if not (fault.service and fault.service.is_held) and (victims := fault.victims()):
                self._left.remove(fault)
                return fault, victims
        return None


class Havoc:
    """Faults of different services overlap."""

    def __init__(
        self, services: list[Service], faults: list[Fault], targets: list[Target], seed: int, lease: float
    ) -> None:
        self.services, self.targets, self.lease = services, targets, lease
        self.random, aim = Random(f"{seed} waits"), Random(f"{seed} children")
        self.done: Counter[str] = Counter()
        self.in_mid_delivery: Counter[str] = Counter()
        self.children_killed = 0
        self._of_services = Pack(faults, Random(f"{seed} faults"))
        self._of_children = Pack(faults_of_children(services, targets, aim), aim)
        self._open: list[tuple[float, Service | None, ExitStack]] = []

    def run(self, count: int, seconds: float, gap: float) -> None:
        """A service has a fault every `gap` or so. Children have enough to make up the count in about that time."""
        began = next_at = time.monotonic()
        blackout_at = began + seconds / 2 if seconds >= 5 * DUE_TIMES_MISSED_SECONDS else None
        try:
            while self.done.total() < count:
                now = time.monotonic()
                if blackout_at and now > blackout_at:
                    blackout_at = None
                    self._black_out()
                elif now >= next_at:
                    next_at = now + gap * self.random.uniform(0.2, 1.8)
                    self._strike(self._of_services)
                elif self.random.random() * (began + seconds - now) < (count - self.done.total()) * 2 * TICK_SECONDS:
                    self._strike(self._of_children)
                self.tend(TICK_SECONDS)
            self.tend(began + seconds - time.monotonic())
        finally:
            self._mend(until=float("inf"))

    def tend(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while (now := time.monotonic()) < until:
            self._mend(until=now)
            for service in self.services:
                service.keep_alive()
            time.sleep(TICK_SECONDS)

    def _strike(self, pack: Pack) -> None:
        if drawn := pack.draw():
            fault, victims = drawn
            seconds = self.lease * self.random.uniform(*fault.leases)
            # Every delivery needs the database, to commit its outcome.
            reached = self._everyone() if fault.service and fault.service.name == POSTGRESQL else victims
            self._note(fault.name, seconds, reached)
            self._begin(fault, victims, seconds)
            self.children_killed += not fault.service and fault.lasting is killed

    def _black_out(self) -> None:
        self._mend(until=float("inf"))
        self._note("kill -9 everything", DUE_TIMES_MISSED_SECONDS, self._everyone())
        for service in self.services:
            self._begin(Fault("", service, service.main, killed), service.main(), DUE_TIMES_MISSED_SECONDS)

    def _everyone(self) -> list[int]:
        return [pid for service in self.services for pid in service.main()]

    def _begin(self, fault: Fault, victims: list[int], seconds: float) -> None:
        stack = ExitStack()
        stack.enter_context(fault.lasting(victims))
        if fault.service:
            fault.service.is_held = True
        self._open.append((time.monotonic() + seconds, fault.service, stack))

    def _note(self, name: str, seconds: float, reached: list[int]) -> None:
        is_mid_delivery = bool(in_mid_call([member for pid in reached for member in family(pid)], self.targets))
        self.done[name] += 1
        self.in_mid_delivery[name] += is_mid_delivery
        print(f"{time.strftime('%X')} {name} for {seconds:.1f} s{', in mid-delivery' * is_mid_delivery}", flush=True)

    def _mend(self, until: float) -> None:
        for entry in [entry for entry in self._open if entry[0] <= until]:
            self._open.remove(entry)
            _, service, stack = entry
            stack.close()
            if service:
                service.is_held = False
