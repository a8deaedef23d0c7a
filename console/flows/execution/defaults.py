"""The settings that a step takes from the integration, and from the steps around it, when a flow is compiled."""

from collections.abc import Iterable, Iterator

from console.flows.failed_records.routes import RoutedStep, Routes
from console.flows.fields import Kind
from console.flows.step import Step


class Defaults:
    def __init__(self, routes: Routes, *, sets_aside: bool) -> None:
        self._routes, self._sets_aside = routes, sets_aside
        self._polls = {poll.id for step in routes.steps if step.repeats for poll in self._polls_of(step)}
        self._whole = {
            feeder.id for step in routes.steps if step.is_atomic for way in _ways_into(step, routes) for feeder in way
        }

    def applied(self, steps: Iterable[Step]) -> list[Step]:
        return [step.model_copy(update=changes) if (changes := self._changes(step)) else step for step in steps]

    def _changes(self, step: Step) -> dict[str, object]:
        nested = [field.attribute for field in step.form() if field.kind is Kind.STEPS]
        changes: dict[str, object] = {name: self.applied(getattr(step, name)) for name in nested}
        if step.id in self._polls:
            changes["safe_to_repeat"] = True
        if "on_error" in vars(step) and self._should_set_aside(step) != step.sets_aside:
            changes["on_error"] = "fail" if step.sets_aside else "set_aside"
        return changes

    def _should_set_aside(self, step: Step) -> bool:
        """Within a transaction, only the transaction sets anything aside: all of it."""
        if any(each.is_atomic for each in self._routes.around(step.id)):
            return False
        if vars(step)["on_error"]:
            return step.sets_aside
        if step.is_atomic and any(each.sets_aside for each in self._routes.inside(step)):
            return True
        return self._sets_aside and step.id not in self._whole and step.id not in self._polls

    def _polls_of(self, repeat: RoutedStep) -> Iterator[RoutedStep]:
        """The calls whose replies its condition tests. They are made for the sake of a new answer."""
        wanted = {path[0] for path in self._routes.uses(repeat) if path[1:] != ("count",)}
        counted = {path[0] for path in self._routes.uses(repeat)}
        for step in reversed(self._routes.inside(repeat)):
            if "safe_to_repeat" in vars(step):
                if step.id in wanted:
                    yield step
            elif step.id in wanted | counted:
                wanted |= {name.partition(".")[0] for name in self._routes.sources.get(step.id, ())}
                wanted |= {path[0] for path in self._routes.uses(step)}


def partial_feeders(routes: Routes) -> Iterator[tuple[str, str]]:
    """The steps that were told to set aside records which only some of a transaction's writes get, and why not to."""
    for transaction in (step for step in routes.steps if step.is_atomic):
        ways = [{step.id for step in way if step.sets_aside} for way in _ways_into(transaction, routes)]
        for id in sorted({id for way in ways for id in way if not all(id in each for each in ways)}):
            why = f"What this sets aside would be missing from “{transaction.label}”, and the rest would be saved."
            yield id, f"{why} Let it fail, or move it into the transaction."


def _ways_into(transaction: RoutedStep, routes: Routes) -> Iterator[list[RoutedStep]]:
    """For each of its writes, the steps outside it that could leave that write incomplete by setting a record aside.

    Not those that the record of a loop around it came through whole: without that record, the whole turn is left out.
    """
    inside = routes.inside(transaction)
    whole = {step.id for step in inside}
    for step in routes[transaction.id].upstream:
        if step.takes == "all":
            break
        whole.add(step.id)
    for write in (step for step in inside if step.writes):
        wanted = {write.id}
        for step in reversed(routes.steps):
            if step.id in wanted:
                wanted |= routes.used_by(step) | {each.id for each in routes.around(step.id) if each.loops}
        if wanted != {write.id}:
            yield [step for step in routes.steps if step.id in wanted - whole]
