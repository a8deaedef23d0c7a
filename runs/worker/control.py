"""Fencing: a run writes to the outside only while its worker is sure that it still holds its lease."""

import math

from django.conf import settings

from console.common.stopwatch import Stopwatch
from console.flows.cancellation import CancelToken


class Lease:
    """This worker's own view of its heartbeat. It goes stale well before any scheduler would end its runs."""

    def __init__(self) -> None:
        self.renewed: Stopwatch | None = None

    def age(self) -> float:
        return self.renewed.seconds() if self.renewed else math.inf

    def is_fresh(self) -> bool:
        return self.age() < float(settings.LEASE_SECONDS) * 2 / 3


class RunControl(CancelToken):
    def __init__(self, lease: Lease) -> None:
        super().__init__()
        self.lease = lease

    def before_write(self) -> None:
        # Waits for the writer either to renew the lease or to find it lost, so a worker that thaws sends nothing.
        while not self.lease.is_fresh():
            self.sleep(0.05)
        self.check()
