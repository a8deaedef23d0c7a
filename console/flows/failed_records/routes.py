"""The way that a step's records take through a flow, worked out from what its steps declare."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, ClassVar, Protocol

from console.flows.errors import MissingField
from console.flows.execution.dataflow import Dataflow, StepLike
from console.flows.records.batches import Batch
from console.flows.records.digests import key_digests

_VALUES = {"first", "row", "records", "file"}  # the parts of a step that give its records to an expression
_OF_EVENT = {("run", "event_time"), ("run", "business_date")}
_MOVING = {("run", "previous_event_time"), ("run", "previous_success_time")}


class RoutedStep(StepLike, Protocol):
    """As much of a Step as is needed here, where each member is explained."""

    gives_records: ClassVar[bool]
    keeps_fields: ClassVar[bool]
    loops: ClassVar[bool]
    branches: ClassVar[bool]
    repeats: ClassVar[bool]
    is_atomic: ClassVar[bool]
    rejects_own_rows: ClassVar[bool]

    @property
    def main_source(self) -> str: ...
    def feeders(self, side: str = "") -> Sequence[str]: ...
    @property
    def pairs_off(self) -> bool: ...
    @property
    def writes(self) -> bool: ...
    @property
    def repeatable(self) -> bool: ...
    @property
    def target(self) -> str: ...
    def undoes(self, later: Any) -> bool: ...
    @property
    def takes(self) -> str: ...
    @property
    def multiplies(self) -> bool: ...
    @property
    def keeps_memory(self) -> bool: ...
    @property
    def sets_parameter(self) -> str: ...
    @property
    def record_key(self) -> Sequence[str]: ...
    def fields_behind(self, fields: Sequence[str]) -> Sequence[str]: ...
    def inner_lists(self) -> Iterator[Sequence["RoutedStep"]]: ...
    def inner_steps(self) -> Iterator["RoutedStep"]: ...


class Route:
    """Where the records that one step rejects come from, and what it takes to send them on later."""

    def __init__(self, flow: "Routes", id: str) -> None:
        self.routes = flow
        self.step = flow.by_id[id]
        self.around = flow.around(id)
        self.loops = [step.id for step in self.around if step.loops]
        self.source = self.step.main_source

    @property
    def takes_turn(self) -> bool:
        """Whether its record is the one that the loop around it is at."""
        return bool(self.loops) and not self.step.rejects_own_rows and self.source in ("", self.loops[-1])

    @property
    def outer_loops(self) -> list[str]:
        """Those whose records are stored with its own."""
        return self.loops[:-1] if self.takes_turn else self.loops

    @cached_property
    def upstream(self) -> list[RoutedStep]:
        """The steps that its records came through, nearest first."""
        return self.routes.before(self.step)

    @property
    def stated_mark(self) -> str | None:
        """The decimal mark that the step which read its records names, if they come to it as they were read."""
        makers = (
            [self.step] if self.step.rejects_own_rows else [step for step in self.upstream if not step.keeps_fields]
        )
        return vars(makers[0]).get("decimal") if len(makers) == 1 else None

    @cached_property
    def fed(self) -> dict[str, RoutedStep]:
        """By id and in order: the step, and those that take its records on towards a write."""
        wanted = {self.step.id, *self._in_whole_turns}
        for step in reversed(self._reached):
            if step.writes or step.id in wanted:
                wanted |= {step.id, *self.routes.used_by(step), *(each.id for each in self.routes.around(step.id))}
        return {step.id: step for step in self._reached if step.id in wanted}

    @cached_property
    def needed(self) -> dict[str, RoutedStep]:
        """The other steps that must run for those to: the ones around them, and the ones that they read."""
        found: dict[str, RoutedStep] = {}
        waiting = list(self.fed.values())
        while waiting:
            step = waiting.pop()
            for id in (*self._needs(step), *(each.id for each in self.routes.around(step.id))):
                if id not in self.fed and id not in found:
                    found[id] = self.routes.by_id[id]
                    waiting.append(found[id])
        return found

    @cached_property
    def obstacle(self) -> str:
        """Why these records can't be sent on by themselves, if they can't."""
        if not (self.source or self.takes_turn or self.step.rejects_own_rows):
            return f"The step “{self.step.label}” does its work once for the whole run."
        if repeat := next((step.label for step in self.around if step.repeats), ""):
            return f"The step “{self.step.label}” belongs to one turn of “{repeat}”."
        for step in self.fed.values():
            if self._pairs_across(step) or (step.id not in self._in_whole_turns and self._needs_all(step)):
                return f"The step “{step.label}” needs all of a run's records at once."
        for step in self.needed.values():
            if step.writes and not any(step.inner_lists()):
                return f"It would need the result of “{step.label}”, which would write or send again."
            if step not in self.around and (step.keeps_memory or self._reads_from_watermark(step)):
                return f"It would need what “{step.label}” read, which that step would not read again."
        return ""

    @cached_property
    def joins_run(self) -> bool:
        """Whether records that are offered again go in with the run's own, so as to share its file or message."""
        sets_parameter = any(
            step.sets_parameter and self.routes.used_by(step) & self._ids for step in self.routes.steps
        )
        gathers = any(step.takes == "together" for step in self.fed.values())
        return gathers and bool(self.source) and not (self.loops or sets_parameter or self.obstacle)

    @cached_property
    def may_come_again(self) -> bool:
        """Whether a rejected record could be read again without repeating what was done with it elsewhere."""
        branches = {step.id for step in self.upstream if step.keeps_memory and step.record_key}
        since = [step for step in self.upstream if any(each.id in branches for each in self.routes.before(step))]
        is_one_of_several = any(step.multiplies for step in since)
        return not any(
            not step.repeatable
            and (step.takes == "each" or any(each.loops for each in self.routes.around(step.id)))
            and (is_one_of_several or step.id not in self._ids)
            and any(each.id in branches for each in self.routes.before(step))
            and not step.main_source.endswith(".rejected")
            for step in self.routes.steps
        )

    @cached_property
    def is_used(self) -> bool:
        """Whether another step takes its records, or has an expression that names it."""
        flow, id = self.routes, self.step.id
        return any(
            id in flow.sources.get(step.id, ()) or any(path[0] == id for path in flow.uses(step)) for step in flow.steps
        )

    @cached_property
    def is_taken_once(self) -> bool:
        """Whether, after a success, the memory sees to it that these very records don't come again."""
        reached = self.routes.before(self.step, stops=lambda step: step.takes == "all")
        return any(step.keeps_memory for step in reached)

    @cached_property
    def undone(self) -> list[RoutedStep]:
        """The later steps that must send their records again whenever it runs again."""
        later = self.routes.steps[self.routes.steps.index(self.step) + 1 :]
        by_record = (step for step in later if step.main_source or self.routes[step.id].loops)
        return [step for step in by_record if step.target and self.step.undoes(step)]

    @cached_property
    def files(self) -> list[RoutedStep]:
        """In order, the steps whose files it takes, and those whose files went into these."""
        routes = self.routes
        named = {path[0] for path in routes.uses(self.step) if path[1:2] == ("file",)} & routes.by_id.keys()
        found = named.union(step.id for id in named for step in routes[id].files)
        return [step for step in routes.steps if step.id in found]

    def merges(self, step: RoutedStep) -> bool:
        """Whether the step puts these records with others, which it can do without."""
        combines = not step.main_source and bool(step.feeders())
        return combines and step.id in self.fed and step.id not in self._in_whole_turns

    def keys(self, batch: Batch) -> Sequence[str]:
        """Digests, or "" for a record with no key. The step's own key comes first, then an earlier `only_changed`'s."""
        if not self.step.record_key and any(batch.origins.memory_keys):
            return [keys[-1][1] if keys else "" for keys in batch.origins.memory_keys]
        try:
            return key_digests(map(batch.named, sorted(self._key))) if self._key else [""] * len(batch)
        except MissingField:  # a later step adds it
            return [""] * len(batch)

    @cached_property
    def _key(self) -> Sequence[str]:
        """The fields that tell its records apart, as a step at or after it has them."""
        return next(filter(None, map(self._key_from, self._reached)), ())

    @cached_property
    def line(self) -> frozenset[str]:
        """The steps that one of its records may meet, before it or after."""
        return self._ids.union(step.id for step in self.upstream)

    @cached_property
    def uses_event_time(self) -> bool:
        """Whether the time or date of a record's run goes into what is sent for it, as a pay period might."""
        each = [step for step in self.fed.values() if step.takes == "each"]
        return any(path[:2] in _OF_EVENT for step in each for path in self.routes.uses(step))

    @cached_property
    def _ids(self) -> frozenset[str]:
        return frozenset(step.id for step in self._reached)

    @cached_property
    def _reached(self) -> list[RoutedStep]:
        """In order, the step and all that depend on its records."""
        found = {self.step.id: self.step}
        for step in self.routes.steps:
            in_fed_loop = any(each.loops and each.id in found for each in self.routes.around(step.id))
            if in_fed_loop or step.id in self._rest_of_turn or self.routes.used_by(step) & found.keys():
                found[step.id] = step
        return list(found.values())

    @cached_property
    def _rest_of_turn(self) -> set[str]:
        """A step with no source ends its turn when it rejects the record, and these were then left out."""
        if self.source or not self.takes_turn:
            return set()
        left_out, inner = list(self.step.inner_steps()), self.step
        for outer in reversed(self.around):
            siblings = next(steps for steps in outer.inner_lists() if inner in steps)
            left_out += siblings[siblings.index(inner) + 1 :]
            if outer.loops:
                break
            inner = outer
        return {step.id for step in _with_inner(left_out)}

    @cached_property
    def _in_whole_turns(self) -> set[str]:
        """Steps that get all that they would in any run, since they begin afresh for each record."""
        loops = [step for step in self._reached if step.loops]
        loops += [self.routes.by_id[self.loops[-1]]] if self.takes_turn else []
        return {step.id for loop in loops for step in _with_inner(loop.inner_steps())}

    def _key_from(self, step: RoutedStep) -> Sequence[str]:
        fields = step.record_key
        if step is self.step:
            return fields
        for earlier in self.routes.before(step):
            if not (earlier is self.step and earlier.rejects_own_rows):
                fields = earlier.fields_behind(fields)
            if earlier is self.step:
                return fields
        return ()

    def _needs(self, step: RoutedStep) -> Iterator[str]:
        if step in self.around and (step.loops or step.branches):
            return  # its records' turns are stored, and they are known to have taken this branch
        sources = list(self.routes.sources.get(step.id, ()))
        if step is self.step and self.source:
            sources.remove(self.source)
        if not self.merges(step):
            yield from (name.partition(".")[0] for name in sources)
        counted = {each.id for each in self.upstream} if step.id in self.fed or step.branches else set()
        for name, *parts in self.routes.uses(step):
            if name in self.routes.by_id and not (name in counted and parts[-1:] == ["count"]):
                yield name

    def _needs_all(self, step: RoutedStep) -> bool:
        """A total or a replaced file does, and so does a step that looks things up in these records."""
        sources = self.routes.sources.get(step.id, ())
        named = [*sources, *(".".join(map(str, path[:2])) for path in self.routes.uses(step))]
        if any(name.endswith(".unused") and name.removesuffix(".unused") in self.fed for name in named):
            return True
        if step is self.step:
            return step.takes == "all" or sources.count(self.source) > 1
        others = {name.partition(".")[0] for name in sources[1:]} if step.main_source else set()
        is_stream = not step.main_source or step.main_source.removesuffix(".unmatched") in self.fed
        return step.takes == "all" or not is_stream or bool(others & self.fed.keys())

    def _pairs_across(self, step: RoutedStep) -> bool:
        """Whether the records of an earlier run may have used up the matches that it would give to these."""
        table = self.routes.sources[step.id][-1].partition(".")[0] if step.pairs_off else ""
        return bool(table) and not (table in self._in_whole_turns or (table in self.loops and self.takes_turn))

    def _reads_from_watermark(self, step: RoutedStep) -> bool:
        moving = _MOVING | {("params", each.sets_parameter) for each in self.routes.steps}
        return step.gives_records and any(path[:2] in moving for path in self.routes.uses(step))


class StepGraph:
    """Which steps hold and feed which. It needs no expression to be compiled."""

    def __init__(self, top_steps: Iterable[RoutedStep]) -> None:
        self.steps = list(_with_inner(top_steps))
        self.by_id = {step.id: step for step in self.steps}
        self._around: dict[str, list[RoutedStep]] = {}
        for step in self.steps:
            self._around |= {inner.id: [*self.around(step.id), step] for inner in step.inner_steps()}

    def around(self, id: str) -> list[RoutedStep]:
        """The steps that it is inside, outermost first."""
        return self._around.get(id, [])

    def inside(self, step: RoutedStep) -> list[RoutedStep]:
        return list(_with_inner(step.inner_steps()))

    def feeders(self, step: RoutedStep, side: str = "") -> Sequence[str]:
        """The sources that its records come from. With none of its own, that is the loop around it."""
        loops = [] if step.rejects_own_rows else [each.id for each in self.around(step.id) if each.loops]
        return step.feeders(side) or loops[-1:]

    def before(self, step: RoutedStep, stops: Callable[[RoutedStep], bool] | None = None) -> list[RoutedStep]:
        """The steps that its records came through, nearest first, as far as any that `stops`."""
        return self.lineage(*self.feeders(step), stops=stops)

    def lineage(self, *sources: str, stops: Callable[[RoutedStep], bool] | None = None) -> list[RoutedStep]:
        """As `before`, for the steps that give those sources and the ones before them."""
        found: dict[str, RoutedStep] = {}
        waiting, seen = list(reversed(sources)), set()
        while waiting:
            id, _, side = (name := waiting.pop()).partition(".")
            if name not in seen and (step := self.by_id.get(id)):
                seen.add(name)
                found[id] = step
                waiting += () if stops and stops(step) else reversed(self.feeders(step, side))
        return list(found.values())


class Routes(StepGraph):
    """A flow's routes, each worked out when it is first needed."""

    def __init__(self, flow: Dataflow[Any]) -> None:
        super().__init__(step for step, depth in flow.outline if not depth)
        self.sources, self.uses = flow.sources, flow.uses
        self._routes: dict[str, Route] = {}

    def __getitem__(self, id: str) -> Route:
        if id not in self._routes:
            self._routes[id] = Route(self, id)
        return self._routes[id]

    def used_by(self, step: RoutedStep) -> set[str]:
        """The steps whose records it takes, other than those that they set aside."""
        sources = [name for name in self.sources.get(step.id, ()) if not name.endswith(".rejected")]
        listed = [
            name for name, *parts in self.uses(step) if _VALUES.intersection(parts[:2]) and parts[0] != "rejected"
        ]
        return {name.partition(".")[0] for name in (*sources, *listed)} & self.by_id.keys()


def _with_inner(steps: Iterable[RoutedStep]) -> Iterator[RoutedStep]:
    for step in steps:
        yield step
        yield from _with_inner(step.inner_steps())
