"""Acting on many runs or schedules. Each fares as it would alone, and the caller is told how."""

from collections.abc import Callable, Iterable
from typing import Generic, NamedTuple, TypeVar

from console.accounts import auth_events
from console.audit.gate import Deferred
from console.common.errors import Refusal

MAX_AT_ONCE = 1000

Target = TypeVar("Target")
Result = TypeVar("Result")


class Outcomes(NamedTuple, Generic[Target, Result]):
    done: dict[Target, Result]
    refused: dict[Target, str]  # with the cause


def each(targets: Iterable[Target], action: Callable[[Target], Result]) -> Outcomes[Target, Result]:
    """A target that is refused doesn't stop the others. Those that need approval are proposed together."""
    outcomes: Outcomes[Target, Result] = Outcomes({}, {})
    with Deferred() as deferred:
        for target in dict.fromkeys(targets):
            try:
                with deferred.part():
                    outcomes.done[target] = action(target)
            except Refusal as refusal:
                auth_events.refused(refusal)
                outcomes.refused[target] = refusal.detail
        if outcomes.done:
            deferred.notes.append(f"{len(outcomes.done):,} needed no approval, and that has been done.")
        deferred.notes += [f"{target} was left out. {cause}" for target, cause in outcomes.refused.items()]
    return outcomes
