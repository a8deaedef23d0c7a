"""What can go wrong, and the services that it happens to. Victims are found only among a service's descendants."""

import signal
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from random import Random
from subprocess import Popen
from typing import NamedTuple

from benchmarks.chaos.disks import Disk
from benchmarks.chaos.processes import below, named
from benchmarks.chaos.targets import Target, in_mid_call, with_open_connection
from tests.support.servers import family, send

Pids = Callable[[], list[int]]
POSTGRESQL, BROKER = "PostgreSQL", "the broker"


@dataclass(eq=False)
class Service:
    name: str
    launch: Callable[[], Popen[bytes]]
    process: Popen[bytes] | None = None
    is_held: bool = False  # by a fault, which keeps it as it is

    def keep_alive(self) -> None:
        if not self.is_held and (not self.process or self.process.poll() is not None):
            self.process = self.launch()

    def main(self) -> list[int]:
        return [self.process.pid] if self.process and self.process.poll() is None else []

    def pids(self) -> list[int]:
        return [member for pid in self.main() for member in family(pid)]

    def inside(self, part: str) -> list[int]:
        """A part of `serve`."""
        return named(below(self.main()), part)

    def fork_server(self) -> list[int]:
        """If it executes runs."""
        return below(named(self.main(), "worker") or self.inside("engine"))


class Fault(NamedTuple):
    name: str
    service: Service | None  # which has no other fault meanwhile
    victims: Pids
    lasting: Callable[[list[int]], AbstractContextManager[None]]
    leases: tuple[float, float] = (0, 0)  # the least and the most that it lasts


@contextmanager
def killed(pids: list[int], number: int = signal.SIGKILL) -> Iterator[None]:
    send(pids, number)
    yield


@contextmanager
def frozen(pids: list[int]) -> Iterator[None]:
    send(pids, signal.SIGSTOP)
    try:
        yield
    finally:
        send(pids, signal.SIGCONT)


def faults_of(service: Service) -> list[Fault]:
    faults = [
        Fault(f"kill -9 {service.name}", service, service.main, killed, (0, 1)),
        Fault(f"freeze {service.name}", service, service.pids, frozen, (1.3, 2.5)),
    ]
    if service.name in (POSTGRESQL, BROKER):
        stopped = partial(killed, number=signal.SIGINT if service.name == POSTGRESQL else signal.SIGTERM)
        faults.append(Fault(f"restart {service.name}", service, service.main, stopped, (0.2, 2)))
    return faults


def faults_inside(serve: Service, part: str) -> list[Fault]:
    """Of a part that `serve` must start again by itself."""
    return [
        Fault(f"kill -9 the {part}", serve, partial(serve.inside, part), killed, (0, 0.5)),
        Fault(f"freeze the {part}", serve, partial(serve.inside, part), frozen, (1.3, 2.5)),
    ]


def lost_fork_server(service: Service) -> Fault:
    return Fault("kill -9 a fork server", service, service.fork_server, killed)


def full_disk(disk: Disk, writer: Service) -> Fault:
    return Fault("fill the disk", writer, writer.pids, lambda _: disk.full(writer.pids), (1.5, 4))


def faults_of_children(services: list[Service], targets: list[Target], random: Random) -> list[Fault]:
    """Most are aimed at a call, or at the commits between two calls. The others find a child at any point."""

    def children() -> list[int]:
        return below(pid for service in services if not service.is_held for pid in service.fork_server())

    def calling() -> list[int]:
        return in_mid_call(children(), targets)

    def between_calls() -> list[int]:
        return list(set(with_open_connection(children(), targets)).difference(calling()))

    def one(of: Pids) -> Pids:
        return lambda: random.sample(pids := of(), min(1, len(pids)))

    return [
        *[Fault("kill -9 a child in a call", None, one(calling), killed)] * 6,
        *[Fault("kill -9 a child between calls", None, one(between_calls), killed)] * 2,
        Fault("kill -9 any child", None, one(children), killed),
        Fault("freeze a child in a call", None, one(calling), frozen, (0.2, 1.5)),
    ]
