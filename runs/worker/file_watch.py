"""Looks for the files that a runtime's waiting runs need. Workers do it, since they are what can reach them.

It has threads of its own, and children do the looking, so a slow server delays no run, due time or other connection.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple

from django.db import connection as database
from django.db.models import Count, Sum

from console import children
from console.accounts.models import User
from console.connections import asking
from console.connections.models import Connection
from console.db import bulk
from console.db.slices import sliced
from console.flows.errors import StepError
from console.flows.storage.arrivals import FileSighting
from console.flows.storage.base import FileEntry
from console.integrations import runtime_overrides
from console.runtimes import Runtime
from runs.lifecycle import transactions, waits
from runs.models import HELD_BACK, Run
from runs.runtimes import clock
from runs.waiting import conditions, file_claims, files, rechecks, taken_files
from runs.waiting.conditions import Condition, FileCondition
from runs.waiting.models import Dependency

LOOK_SECONDS = 4.0
LOOK_SECONDS_WHILE_CHANGING = 1.0
STILL_SECONDS = 6.0  # with the looks before and after it, a file is noticed within 15 seconds of being whole
LONGEST_BACKOFF = 300.0  # after failures, so that a wrong password doesn't lock the account
RELOAD_SECONDS = 600.0  # to correct what a worker that has since gone saw last


class WatchKey(NamedTuple):
    """One look serves all the runs that wait on a connection as one user."""

    connection: str
    user_id: int | None
    user_name: str


Seen = dict[str, FileSighting]


@dataclass
class _Watch:
    wanted: dict[str, dict[int, FileCondition]] = field(default_factory=dict)  # by pattern and run, as stored
    unchanged_since: dict[str, tuple[tuple[FileEntry, ...], float]] = field(default_factory=dict)
    next_look: float = 0.0
    looking: Future[Seen] | None = None
    asked: Sequence[str] = ()
    progress: file_claims.Progress = field(default_factory=dict)  # as the look began
    backoff: float = 0.0
    not_before: float = 0.0  # unless the connection's settings are no longer `failed_with`
    failed_with: object = None

    def met(self) -> Iterator[int]:
        return (run for runs in self.wanted.values() for run, condition in runs.items() if condition.met)

    def is_still(self, pattern: str, sighting: FileSighting, now: float) -> bool:
        if self.unchanged_since.get(pattern, [None])[0] != sighting.files:
            self.unchanged_since[pattern] = sighting.files, now
        return max(sighting.still_for, now - self.unchanged_since[pattern][1]) >= STILL_SECONDS


class FileWatcher:
    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.watches: dict[WatchKey, _Watch] = {}
        self.threads = ThreadPoolExecutor(children.MAX_FOR_PAGES, "files")
        self._summary: object = None
        self._known: set[tuple[int, int]] = set()  # runs, each with its run-as user
        self._reload_at = 0.0

    def tick(self) -> None:
        """Records the looks that have ended, and starts those that are due. It waits for none."""
        self._load()
        self.record()
        now = clock.uptime()
        due = {place: each for place, each in self.watches.items() if not each.looking and each.next_look <= now}
        if due and not self.runtime.holds.on().exists():
            self._start(due, now)

    def record(self) -> None:
        for place, watch in self.watches.items():
            if (looking := watch.looking) and looking.done():
                watch.looking, now = None, clock.uptime()
                try:
                    seen = looking.result()
                    watch.backoff = 0.0
                except StepError as error:
                    seen = dict.fromkeys(watch.asked, FileSighting(fault=error.message))
                    watch.backoff = min(2 * watch.backoff or LOOK_SECONDS, LONGEST_BACKOFF)
                watch.not_before = now + watch.backoff
                self._store(place, watch, seen, now)

    def _load(self) -> None:
        """Reads only the runs that are new, and usually not even their ids, so that ten thousand cost little."""
        held, now = Run.objects.filter(HELD_BACK), clock.uptime()
        summary = held.aggregate(Count("pk"), Sum("pk"), Sum("run_as"))
        if summary == self._summary and (now < self._reload_at or not self._known):
            return
        present = set(held.values_list("pk", "run_as"))
        kept = {run for run, _ in present & self._known} if now < self._reload_at else set()
        kept -= {run for watch in self.watches.values() for run in watch.met()}  # which may have given way to another
        wanted: dict[WatchKey, dict[str, dict[int, FileCondition]]] = defaultdict(lambda: defaultdict(dict))
        for place, run, condition in self._wanted_by({run for run, _ in present} - kept):
            wanted[place][condition.pattern][run] = condition
        for place in wanted:
            watch = self.watches.setdefault(place, _Watch())
            if wanted[place].keys() - watch.wanted.keys():
                watch.next_look = 0.0
        for place, watch in self.watches.items():
            for pattern, runs in watch.wanted.items():
                for run in kept.intersection(runs):
                    wanted[place][pattern][run] = runs[run]
            watch.wanted = dict(wanted[place])
        self.watches = {place: watch for place, watch in self.watches.items() if watch.wanted}
        self._summary, self._known = summary, present
        if now >= self._reload_at:
            self._reload_at = now + RELOAD_SECONDS

    def _wanted_by(self, ids: set[int]) -> Iterator[tuple[WatchKey, int, FileCondition]]:
        for some in sliced(sorted(ids), 5000):
            runs = Run.objects.filter(pk__in=some, runtime_code=self.runtime.code)
            for run, user_id, name, stored in runs.values_list("pk", "run_as", "run_as_name", "conditions"):
                for condition in conditions.from_json(stored):
                    if isinstance(condition, FileCondition) and condition.is_watched:
                        yield WatchKey(condition.connection, user_id, name), run, condition

    def _start(self, due: Mapping[WatchKey, _Watch], now: float) -> None:
        self.runtime = Runtime.objects.get(pk=self.runtime.pk)
        connections = runtime_overrides.load({place.connection for place in due}, self.runtime)
        users = User.objects.in_bulk({place.user_id for place in due})
        for place, watch in due.items():
            watch.next_look, watch.asked = now + LOOK_SECONDS, list(watch.wanted)
            if barred := files.why_barred(users.get(place.user_id), place.user_name, place.connection, connections):
                self._store(place, watch, dict.fromkeys(watch.asked, FileSighting(fault=barred)), now)
                continue
            connection = connections[place.connection]
            if now >= watch.not_before or watch.failed_with != (connection.settings, connection.secrets):
                watch.failed_with = connection.settings, connection.secrets
                watch.progress = file_claims.progress(
                    Dependency.objects.filter(connection_code=place.connection).values("deployment")
                )
                watch.looking = self.threads.submit(_look, connection, watch.asked)

    def _store(self, place: WatchKey, watch: _Watch, seen: Seen, now: float) -> None:
        """Saves what differs from what the runs say, and lets go those that have all they need."""
        watch.unchanged_since = {pattern: each for pattern, each in watch.unchanged_since.items() if pattern in seen}
        changes: dict[int, dict[str, FileCondition]] = defaultdict(dict)
        found = [pattern for pattern, sighting in seen.items() if sighting.files]
        remembering = taken_files.remembering([run for pattern in found for run in watch.wanted.get(pattern, ())])
        for pattern in watch.asked:
            sighting = seen.get(pattern)
            is_still = sighting is not None and watch.is_still(pattern, sighting, now)
            if sighting and sighting.files and not is_still:
                watch.next_look = min(watch.next_look, now + LOOK_SECONDS_WHILE_CHANGING)
            for run, stored in watch.wanted.get(pattern, {}).items():
                if not sighting and stored.reason == conditions.NOT_ARRIVED:
                    continue
                if (fresh := files.as_seen(stored, sighting, remembering.get(run), is_still=is_still)) != stored:
                    changes[run][pattern] = fresh
        for ids in sliced(list(changes), waits.BATCH):
            for saved in _save({run: changes[run] for run in ids}, watch.progress):
                for each in conditions.stored(saved):
                    if (
                        isinstance(each, FileCondition)
                        and each.connection == place.connection
                        and each.pattern in changes[saved.pk]
                    ):
                        watch.wanted[each.pattern][saved.pk] = each


@transactions.serialized()
def _save(changes: Mapping[int, Mapping[str, FileCondition]], before: file_claims.Progress) -> list[Run]:
    """Returns the runs that it saved. Others are left for the next look: those that it could not lock, and those
    whose files a run that ended during this look may have taken.
    """
    locked = waits.lock(Run.objects.filter(pk__in=changes))
    moved_on = {
        pk for pk, now in file_claims.progress({run.deployment_id for run in locked}).items() if now != before.get(pk)
    }
    runs = [
        run
        for run in locked
        if run.deployment_id not in moved_on or not any(each.met for each in changes[run.pk].values())
    ]
    takers = file_claims.takers_for(runs)
    for run in runs:
        fresh: dict[object, Condition] = {each.identity: each for each in changes[run.pk].values()}
        run.conditions = conditions.as_json(fresh.get(each.identity, each) for each in conditions.stored(run))
        file_claims.give_way(run, takers)
    bulk.update(runs, ["conditions"])
    waits.go_on(runs)
    rechecks.ask_about(runs)
    return runs


def _look(connection: Connection, patterns: Sequence[str]) -> Seen:
    try:
        return asking.in_child(files.look, connection, patterns)
    finally:
        database.close()  # this thread's, which a connection that shares a token may have opened
