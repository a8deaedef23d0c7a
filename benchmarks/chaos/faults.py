"""What goes wrong, and the service manager that starts again whatever has died."""

import signal
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random
from subprocess import Popen
from typing import NamedTuple

from benchmarks.chaos.disks import Disk
from tests.support.servers import children, family, send

DUE_TIMES_MISSED_SECONDS = 80  # an outage this long makes due times late enough for the `missed` policy


@dataclass(eq=False)
class Service:
    name: str
    launch: Callable[[], Popen[bytes]]
    process: Popen[bytes] | None = None
    is_held: bool = False  # by a fault, which keeps it as it is

    def keep_alive(self) -> None:
        if not self.is_held and (not self.process or self.process.poll() is not None):
            self.process = self.launch()

    def pids(self) -> list[int]:
        return family(self.process.pid) if self.process and self.process.poll() is None else []


class Fault(NamedTuple):
    name: str
    service: Service
    lasting: Callable[[], AbstractContextManager[None]]
    leases: tuple[float, float]  # the least and the most that it lasts


@contextmanager
def ended(service: Service, number: int) -> Iterator[None]:
    send(service.pids()[:1], number)
    yield


@contextmanager
def frozen(pids: Callable[[], list[int]]) -> Iterator[None]:
    send(stopped := pids(), signal.SIGSTOP)
    try:
        yield
    finally:
        send(stopped, signal.SIGCONT)


def faults_of(service: Service) -> list[Fault]:
    faults = [
        Fault(f"kill -9 {service.name}", service, partial(ended, service, signal.SIGKILL), (0, 1)),
        Fault(f"freeze {service.name}", service, partial(frozen, service.pids), (1.3, 2.5)),
    ]
    if service.name in ("PostgreSQL", "the broker"):
        number = signal.SIGINT if service.name == "PostgreSQL" else signal.SIGTERM
        faults.append(Fault(f"restart {service.name}", service, partial(ended, service, number), (0.2, 2)))
    return faults


def faults_inside(serve: Service, part: str) -> list[Fault]:
    """Of a part that `serve` must start again by itself."""

    def pids() -> list[int]:
        return [pid for parent in serve.pids()[:1] for pid in children(parent) if part in _arguments(pid)]

    @contextmanager
    def killed() -> Iterator[None]:
        send(pids(), signal.SIGKILL)
        yield

    return [
        Fault(f"kill -9 the {part}", serve, killed, (0, 0.5)),
        Fault(f"freeze the {part}", serve, partial(frozen, pids), (1.3, 2.5)),
    ]


def _arguments(pid: int) -> list[str]:
    try:
        return Path(f"/proc/{pid}/cmdline").read_text().split("\0")
    except OSError:
        return []


def full_disk(disk: Disk, writer: Service) -> Fault:
    return Fault("fill the disk", writer, partial(disk.full, writer.pids), (1.5, 4))


class Havoc:
    """Deals the faults like a shuffled pack, so that each comes up. Those of different services overlap."""

    def __init__(self, services: list[Service], faults: list[Fault], random: Random, lease: float) -> None:
        self.services, self.faults, self.random, self.lease = services, faults, random, lease
        self.done: Counter[str] = Counter()
        self._pack: list[Fault] = []
        self._open: list[tuple[float, Service, ExitStack]] = []

    def run(self, seconds: float, gap: float) -> None:
        began = time.monotonic()
        blackout_at = began + seconds / 2 if seconds >= 5 * DUE_TIMES_MISSED_SECONDS else None
        try:
            while time.monotonic() < began + seconds:
                if blackout_at and time.monotonic() > blackout_at:
                    blackout_at = None
                    self._black_out()
                self._strike()
                self.tend(gap * self.random.uniform(0.2, 1.8))
        finally:
            self._mend(until=float("inf"))

    def tend(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while (now := time.monotonic()) < until:
            self._mend(until=now)
            for service in self.services:
                service.keep_alive()
            time.sleep(0.1)

    def _strike(self) -> None:
        self._pack = self._pack or self.random.sample(self.faults, len(self.faults))
        if fault := next((fault for fault in self._pack if not fault.service.is_held and fault.service.pids()), None):
            self._pack.remove(fault)
            self._begin(fault, self.lease * self.random.uniform(*fault.leases))

    def _black_out(self) -> None:
        self._mend(until=float("inf"))
        for service in self.services:
            fault = Fault("", service, partial(ended, service, signal.SIGKILL), (0, 0))
            self._begin(fault, DUE_TIMES_MISSED_SECONDS)
        self._note("kill -9 everything", DUE_TIMES_MISSED_SECONDS)

    def _begin(self, fault: Fault, seconds: float) -> None:
        stack = ExitStack()
        stack.enter_context(fault.lasting())
        fault.service.is_held = True
        self._open.append((time.monotonic() + seconds, fault.service, stack))
        if fault.name:
            self._note(fault.name, seconds)

    def _note(self, name: str, seconds: float) -> None:
        self.done[name] += 1
        print(f"{time.strftime('%X')} {name} for {seconds:.1f} s", flush=True)

    def _mend(self, until: float) -> None:
        for entry in [entry for entry in self._open if entry[0] <= until]:
            self._open.remove(entry)
            _, service, stack = entry
            stack.close()
            service.is_held = False
