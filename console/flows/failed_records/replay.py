"""Takes stored records through the step that rejected them, and the steps that it feeds.

The flow is run from the top, with every step left out that is not on their route.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from console.common.times import in_zone
from console.flows.context import Context
from console.flows.errors import StepError
from console.flows.execution.state import RunState
from console.flows.failed_records.items import DueItem, Turn
from console.flows.failed_records.routes import Route, RoutedStep
from console.flows.host import RunFacts
from console.flows.records.batches import ColumnBatch, Objects, Origins
from console.flows.records.first_read import FirstRead
from console.flows.records.portions import BATCH_SIZE
from console.flows.records.results import Result
from console.flows.records.store import Records

K = TypeVar("K", bound=Hashable)


class RecordReplay:
    def __init__(self, run: RunState, route: Route, items: Sequence[DueItem]) -> None:
        self._run, self.route = run, route
        self._items = items  # in a loop, those of this turn
        self.ids = [item.id for item in items]
        self._writes = {id: self._written(id) for id, step in route.fed.items() if step.writes}  # so far
        self._has_begun_write = False

    @property
    def has_written(self) -> bool:
        """False if a branch kept the records from all of the route's writes."""
        return self._has_begun_write or not any(step.branches for step in self._deciding())

    def report_postponed(self) -> None:
        """After a fault that does not fail the run, which would otherwise show the records as filtered out."""
        postponed = len(self._run.ledger.postponed.intersection(self.ids))
        for id, before in self._writes.items():
            self._run.tallies[id].report.postponed += max(postponed - (self._written(id) - before), 0)

    def _written(self, step: str) -> int:
        report = self._run.tallies[step].report
        return (report.records or 0) + report.already_delivered

    def facts(self, run: RunFacts) -> RunFacts:
        """As the records' steps see them: with the event time and business date of the run that read the records."""
        if not self.route.uses_event_time:
            return run
        item = self._items[0]
        day = item.business_date or in_zone(item.event_time, ZoneInfo(run.time_zone)).date()
        return replace(run, event_time=item.event_time, business_date=day)

    def includes(self, step: RoutedStep) -> bool:
        self._has_begun_write |= step.id in self._writes
        return step.id in self.route.fed or step.id in self.route.needed

    def stand_in(self, step: RoutedStep) -> Result:
        """The result of a step that is left out. Those that the records once came through count them."""
        return Result(len(self._items) if any(step is each for each in self.route.upstream) else 0)

    def seen_by(self, step: RoutedStep, names: dict[str, Any]) -> dict[str, Any]:
        """Where the records are put with others, those are left out, but for the fields that the next steps name."""
        if not self.route.merges(step):
            return names
        flow = self._run.flow
        templates = [each for reader in flow.readers(step.id) for each in flow.templates.get(reader.id, ())]
        fields = [name for template in templates for owner, name in template.fields if owner == "row"]
        others = {name.partition(".")[0] for name in step.feeders()} - self.route.fed.keys()
        return names | dict.fromkeys(others, Result.of(Records(fields)))

    def leads(self, step: RoutedStep) -> bool:
        """Whether it is the records' step, or one around that."""
        return any(step is each for each in (*self.route.around, self.route.step))

    def perform(self, step: RoutedStep, context: Context, perform: Callable[[], Records | None]) -> Records | None:
        if step is self.route.step:
            if not self.route.takes_turn:
                context.input = self._stored(self._items)
            if context.input and step.rejects_own_rows:
                given = context.collect(context.input.records.batches(), context.input.records.fields)
                given.were_stored, given.stated_mark = True, self.route.stated_mark
                return given
        elif step.branches:
            way = [*self.route.around, self.route.step]
            context.run_steps(next(steps for steps in step.inner_lists() if any(each in way for each in steps)))
            return None
        elif step.loops:
            self._take_turns(step.id, context, perform)
            return None
        return perform()

    def _take_turns(self, loop: str, context: Context, perform: Callable[[], object]) -> None:
        items, depth = self._items, self.route.loops.index(loop)
        is_outer = loop in self.route.outer_loops
        for turn, self._items in _grouped(items, lambda item: item.place.turns[depth] if is_outer else item.id):
            context.input = _turn_of(turn) if isinstance(turn, Turn) else self._stored(self._items)
            perform()
        self._items = items

    def _stored(self, items: Sequence[DueItem]) -> Result:
        self._run.temporary.append(records := Records())
        records.stated_mark = self.route.stated_mark
        put_back(self._run, items, records, first_read := FirstRead(Records()))
        return Result.of(records, first_read)

    def _deciding(self) -> Iterator[RoutedStep]:
        steps = [*self.route.needed.values(), *self.route.fed.values()] if self._writes else []
        return (step for step in steps if not self.leads(step))


def replays(run: RunState) -> Iterator[RecordReplay]:
    """For the items that are due, step by step. A Retry fails if the integration no longer has a way for its own."""
    for id in [*run.routes.by_id, *(run.ledger.steps - run.routes.by_id.keys())]:
        if id not in run.ledger.steps or not run.ledger.due(id):
            continue
        route = run.routes[id] if id in run.routes.by_id else None
        if route and not route.obstacle:
            yield from (RecordReplay(run, route, items) for items in due_items(run, route))
        if run.host.failed_records.is_retry and run.ledger.due(id):
            name = route.step.label if route else id
            raise StepError(f"The integration has changed, and the records no longer fit the step “{name}”.")


def due_items(run: RunState, route: Route) -> list[list[DueItem]]:
    """In groups that can go together."""
    ids = run.ledger.due(route.step.id)
    chunks = (ids[start : start + BATCH_SIZE] for start in range(0, len(ids), BATCH_SIZE))
    items = [item for chunk in chunks for item in run.ledger.store.fetch(chunk)]
    run.ledger.drop(set(ids).difference(item.id for item in items))
    fitting = (item for item in items if [turn.loop for turn in item.place.turns] == route.outer_loops)
    return [
        group
        for _, group in _grouped(fitting, lambda item: route.uses_event_time and (item.event_time, item.business_date))
    ]


def put_back(run: RunState, items: Sequence[DueItem], records: Records, first_read: FirstRead) -> None:
    """Adds the items' records to those that their step is about to be given."""
    records.were_stored = True
    for start in range(0, len(items), BATCH_SIZE):
        some = items[start : start + BATCH_SIZE]
        known = [run.ledger.known[item.id] for item in some]
        origins = Origins(first_read.add([item.digest for item in known]))
        if any(item.place.file for item in some):
            origins = origins._replace(files=[item.place.file for item in some], lines=[i.place.line for i in some])
        if any(versions := [item.place.version for item in some]):  # with no step's name, so that none forgets them
            origins = origins._replace(memory_keys=[(("", *version),) if version else () for version in versions])
        records.add(Objects([item.record.record() for item in some], origins))
        records.add(ColumnBatch.of_rows(list({field: 0 for item in some for field in item.record.absent}), []))
        run.ledger.replaying(item.id for item in some)
        run.tallies[known[0].step].report.offered_again += len(some)


def _turn_of(turn: Turn) -> Result:
    records, first_read = Records(turn.row.absent), FirstRead(Records())
    records.were_stored = True
    records.add(Objects([turn.row.record()], Origins(first_read.add([turn.digest]))))
    return Result.of(records, first_read)


def _grouped(items: Iterable[DueItem], by: Callable[[DueItem], K]) -> Iterable[tuple[K, list[DueItem]]]:
    groups = defaultdict(list)
    for item in items:
        groups[by(item)].append(item)
    return groups.items()
