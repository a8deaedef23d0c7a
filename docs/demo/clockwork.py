"""Real runs, on a clock that jumps over the waits and otherwise runs as usual."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from unittest.mock import patch

import time_machine
from django.db.models import Min
from django.utils import timezone

from runs.dashboard import counting
from runs.lifecycle import leases
from runs.seals import sealing
from runs.worker.control import RunControl
from schedules.models import Schedule
from tests.support.engine import Engine


class Clockwork(Engine):
    def jump_to(self, time: datetime) -> None:
        """Time passes with no scheduler looking."""
        self.traveller.move_to(max(time, timezone.now()))

    def run_to(self, time: datetime) -> None:
        """The scheduler and worker are both up until then."""
        self.work()
        while (due := Schedule.objects.aggregate(soonest=Min("next_due_at"))["soonest"]) and due <= time:
            self.turn(due)
        self.jump_to(time)

    def turn(self, time: datetime) -> None:
        self.jump_to(time)
        self.look()
        self.work()

    def seal(self) -> None:
        list(sealing.seal())


@contextmanager
def starting_at(time: datetime) -> Iterator[Clockwork]:
    with (
        time_machine.travel(time, tick=True) as traveller,
        patch.object(RunControl, "sleep", lambda _, seconds: traveller.shift(seconds)),
    ):
        clockwork = Clockwork(traveller)
        yield clockwork
        clockwork.seal()
        counting.merge()
        leases.give_up(clockwork.writer.worker_id)
