"""The real firing, claiming and finishing code, called in the test's own thread, on a clock that the test moves."""

from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from threading import RLock, current_thread

from django.db import connections
from django.utils import timezone

from console.db.compiled_query import use_compiled_queries
from console.runtimes import Runtime
from runs.lifecycle import retries, waits
from runs.scheduler.firing import fire
from runs.worker import slots
from runs.worker.writer import ClaimRequest, QueryRequest, Writer
from schedules.models import Schedule

MONDAY = datetime(2027, 1, 4, tzinfo=UTC)


def at(clock, days=0):
    """A time of day on the Monday that tests start on, or some days later."""
    hours, minutes, *seconds = map(float, clock.split(":"))
    return MONDAY + timedelta(days=days, hours=hours, minutes=minutes, seconds=sum(seconds))


class InlineWriter(Writer):
    def __init__(self, *arguments, **options):
        self.claimed = []
        super().__init__(*arguments, on_claimed=self.claimed.extend, **options)
        self._asking, self._connection = RLock(), connections["default"]

    @use_compiled_queries()
    def ask(self, request):
        with self._asking, self._borrowed_connection():
            self._answer([request])
        assert request.is_answered
        if isinstance(request, QueryRequest):
            return request.reply.result()
        return self.claimed.pop() if self.claimed else None

    @contextmanager
    def _borrowed_connection(self):
        """A thread that a step has started must see what the test has not committed."""
        if not current_thread().name.startswith("call"):
            yield
            return
        self._connection.inc_thread_sharing()
        connections["default"] = self._connection
        try:
            yield
        finally:
            del connections["default"]
            self._connection.dec_thread_sharing()

    def call(self, job, function, *, writes):
        return self.ask(QueryRequest(job, function, writes))


class Engine:
    def __init__(self, traveller=None, runtime="default"):
        self.traveller = traveller
        self.writer = InlineWriter(Runtime.objects.get(code=runtime), slots=4)

    def move_to(self, clock, days=0):
        """Time passes with no scheduler looking."""
        self.traveller.move_to(at(clock, days), tick=False)

    @use_compiled_queries()
    def look(self, clock=None, days=0):
        """The scheduler looks, at that time."""
        if clock:
            self.move_to(clock, days)
        fire(Schedule.objects.values_list("pk", flat=True))
        retries.release_due()
        list(waits.recheck())
        list(waits.give_up())

    def claim(self):
        return self.writer.ask(ClaimRequest(None, wanted=1))

    @use_compiled_queries()
    def finish(self, job):
        self.writer._keep_house()
        slots.execute(job, self.writer)
        self.writer.ask(ClaimRequest(job, wanted=0))

    def work(self):
        """Runs all that is queued, and all that this lets through."""
        while job := self.claim():
            self.finish(job)

    def run_until(self, clock, days=0):
        """The scheduler and worker are both up until then."""
        while (due := self._next_due()) and due <= at(clock, days):
            self.traveller.move_to(max(due, timezone.now()), tick=False)
            self.look()
            self.work()
        self.look(clock, days)
        self.work()

    def _next_due(self):
        return (
            Schedule.objects.exclude(next_due_at=None)
            .order_by("next_due_at")
            .values_list("next_due_at", flat=True)
            .first()
        )
