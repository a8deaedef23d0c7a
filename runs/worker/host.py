"""The worker's side of `console.flows.host`: a flow's connections, memory, payloads and failed records."""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from zoneinfo import ZoneInfo

from console.connections.models import Connection
from console.db.slices import sliced
from console.flows.errors import StepError
from console.flows.failed_records.items import DueItem, ItemFindings, KnownItem, Rejection
from console.flows.host import RunFacts, StepReport
from console.flows.tables.reading import RevisionFacts
from console.integrations import memory
from console.tables.store import StoredTables
from console.uploads import store
from runs import repeats
from runs.failed_records import recording
from runs.models import Payload, Trigger
from runs.worker.deliveries import JobDeliveries
from runs.worker.job import Job
from runs.worker.shared_state import JobSharedState
from runs.worker.writer import Writer
from schedules.recurrence.calendars.business_days import BusinessDays
from schedules.revisions import calendar_of


class JobHost:
    def __init__(self, job: Job, writer: Writer) -> None:
        self.job, self.writer = job, writer
        run = job.run
        self.run = RunFacts(
            id=run.pk,
            original_id=repeats.original_of(run),
            started_at=(run.started_at or run.created_at).replace(microsecond=0),
            event_time=run.event_time,
            previous_event_time=run.previous_event_time or job.deployment.previous_event_time,
            previous_success_time=run.previous_success_time or job.deployment.previous_success_time,
            time_zone=job.time_zone,
            # A run that release 0.1.0 made, or a repeat of one, may have none.
            business_date=run.business_date or run.event_time.astimezone(ZoneInfo(job.time_zone)).date(),
        )
        self.parameters = job.parameters
        self.memory = JobMemory(job, writer)
        self.failed_records = JobFailedRecords(job, writer)
        self.shared_state = JobSharedState(job, writer)
        self.deliveries = JobDeliveries(job, writer)
        self.control = job.control
        self.traces = job.deployment.tracing_since is not None
        self.kept = 0

    def connection(self, code: str) -> Connection:
        if code not in self.job.connections:
            raise StepError(f"There is no longer a connection with the code “{code}”.")
        return self.job.connections[code]

    def open_days(self, year: int) -> Sequence[int] | None:
        return self._calendar.ordinals(year)

    @cached_property
    def _calendar(self) -> BusinessDays:
        """Read when it is first needed, so that a run which counts no business days makes no query for it."""
        return self.writer.call(self.job, partial(calendar_of, self.job.deployment), writes=False)

    def table(self, code: str) -> RevisionFacts:
        return self.writer.call(self.job, partial(StoredTables().table, code), writes=False)

    def table_rows(self, revision: RevisionFacts, after: int | None) -> Sequence[tuple[int, str]]:
        return self.writer.call(self.job, partial(StoredTables().table_rows, revision, after), writes=False)

    def progress(self, steps: Sequence[StepReport]) -> None:
        self.job.steps = steps

    def uploaded(self, parameter: str, number: int) -> bytes:
        def read() -> bytes:
            return store.chunk(store.find(self.job.run.integration_code, self.parameters[parameter]), number)

        return self.writer.call(self.job, read, writes=False)

    def keep(self, step: str, kind: str, records: str) -> None:
        def save() -> None:
            # It is called again after a commit that reported an error, which may have succeeded all the same.
            if Payload.objects.filter(run=self.run.id).count() == self.kept:
                Payload.objects.create(run_id=self.run.id, step=step, kind=kind, records=records)

        self.writer.call(self.job, save, writes=True)
        self.kept += 1


class JobMemory:
    def __init__(self, job: Job, writer: Writer) -> None:
        self.job, self.writer = job, writer
        self.deployment_id, self.generation = job.deployment.pk, job.deployment.memory_generation
        self.writable = job.run.in_sequence and (job.run.moves_state or not job.run.typed)
        self.going_back = job.going_back
        self._is_clean = not self.writable

    def recall(self, step: str, keys: Sequence[str]) -> dict[str, str]:
        self._clean()
        found: dict[str, str] = {}
        for chunk in sliced([] if self.job.run.reprocess else list(keys), memory.CHUNK):
            query = partial(memory.recall, self.deployment_id, self.generation, step, chunk)
            found |= self.writer.call(self.job, query, writes=False)
        return found

    def remember(self, step: str, fingerprints: Mapping[str, str]) -> None:
        if not (self.writable and fingerprints):
            return
        self._clean()
        self.job.has_staged = True
        generation = self.generation + 1
        for chunk in sliced(list(fingerprints.items()), memory.CHUNK):
            self.writer.call(self.job, partial(memory.stage, self.deployment_id, generation, step, chunk), writes=True)

    def doubt(self, step: str, fingerprints: Mapping[str, str], mark: str) -> None:
        for chunk in sliced(list(fingerprints.items()), memory.CHUNK):
            self.writer.call(self.job, partial(memory.doubt, self.deployment_id, step, dict(chunk), mark), writes=True)

    def _clean(self) -> None:
        if not self._is_clean:
            where = self.deployment_id, self.generation
            if self.writer.call(self.job, memory.staged(*where).exists, writes=False):
                self.writer.call(self.job, partial(memory.discard_staged, *where), writes=True)
            self._is_clean = True


class JobFailedRecords:
    def __init__(self, job: Job, writer: Writer) -> None:
        self.job, self.writer = job, writer
        self.exist = job.deployment.has_failed_records
        self.is_retry = job.run.trigger == Trigger.RECORDS
        self.reads_latest = recording.reads_latest(job.run)
        self.sends_again = job.run.reprocess or job.going_back

    def known(self) -> list[KnownItem]:
        return self.writer.call(self.job, partial(recording.known, self.job.run), writes=False)

    def fetch(self, ids: Sequence[int]) -> list[DueItem]:
        return self.writer.call(self.job, partial(recording.fetch, self.job.run, ids), writes=False)

    def record(self, rejections: Sequence[Rejection]) -> None:
        self.writer.call(self.job, partial(recording.record, self.job.run, rejections), writes=True)

    def conclude(self, findings: ItemFindings) -> None:
        self.writer.call(self.job, partial(recording.conclude, self.job.run, findings), writes=True)
