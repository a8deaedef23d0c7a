"""Real runs, on a clock that jumps over the waits and otherwise runs as usual."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from random import Random
from unittest.mock import patch

import time_machine
from django.db.models import Min
from django.utils import timezone

from console.runtimes import DEFAULT_RUNTIME, Runtime
from runs.alerts import delivery
from runs.alerts.models import Alert, AlertState
from runs.dashboard import counting
from runs.lifecycle import leases
from runs.seals import sealing
from runs.worker.control import RunControl
from runs.worker.file_watch import FileWatcher
from runs.worker.job import Job
from schedules.models import Schedule
from tests.support.engine import Engine
from tests.waiting.office import ThisThread


class Clockwork(Engine):
    def __init__(self, traveller: time_machine.Traveller) -> None:
        super().__init__(traveller)
        self.lengths: dict[str, timedelta] = {}  # by integration: about how long its runs are made to take
        self._going: dict[Job, datetime] = {}  # such runs, with when they end
        self._random = Random(0)

    def work(self) -> None:
        for job in [job for job, end in self._going.items() if end <= timezone.now()]:
            del self._going[job]
            self.finish(job)
        while job := self.claim():
            if length := self.lengths.get(job.run.integration_code):
                self._going[job] = timezone.now() + length * self._random.uniform(0.9, 1.1)
            else:
                self.finish(job)

    def notice_files(self) -> None:
        watcher = FileWatcher(Runtime.objects.get(code=DEFAULT_RUNTIME))
        watcher.threads = ThisThread()
        with patch("runs.worker.file_watch.STILL_SECONDS", 0):
            watcher.tick()
            watcher.record()
        self.work()

    def jump_to(self, time: datetime) -> None:
        """Time passes with no scheduler looking."""
        self.traveller.move_to(max(time, timezone.now()))

    def run_to(self, time: datetime) -> None:
        """The scheduler and worker are both up until then."""
        self.work()
        while (due := self._next_event()) and due <= time:
            self.turn(due)
        self.jump_to(time)

    def turn(self, time: datetime) -> None:
        self.jump_to(time)
        self.look()
        self.work()
        self.send_alerts()

    def send_alerts(self) -> None:
        if Alert.objects.filter(state=AlertState.WAITING).exists():
            self.traveller.shift(delivery.LULL)
            for destination in delivery.due():
                delivery.deliver(destination)

    def _next_event(self) -> datetime | None:
        due = Schedule.objects.aggregate(soonest=Min("next_due_at"))["soonest"]
        return min(filter(None, [due, *self._going.values()]), default=None)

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
