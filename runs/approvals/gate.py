"""The gate that every `proposable` operation passes.

Where a runtime needs approval, the operation is tried: it runs in earnest, with all of its checks, while the gate
watches the entries that it writes to the audit trail. If none needs approval, it stands. Otherwise it is rolled back,
and the call becomes a proposal. So no operation says what it bears on, and one that goes through another is caught too.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Max

from console.accounts.models import User
from console.audit import trail
from console.audit.gate import ApprovalNeeded
from console.audit.trail import Recorded
from console.common.validation import Document
from console.integrations import parameters
from console.integrations.models import Deployment, Integration
from console.runtimes import Runtime
from runs.approvals import bases, calls, effects, independence
from runs.approvals.bases import Base, Pinned
from runs.approvals.calls import Operation, StoredCall
from runs.approvals.effects import Detail, ProposedEffect
from runs.approvals.reach import Affected, Reach
from schedules.models import Revision


class Part(NamedTuple):
    """One operation of a change."""

    call: StoredCall
    effects: list[ProposedEffect]
    values: list[list[Detail]]  # for each effect
    bases: list[Pinned]
    places: list[Affected]
    editors: set[str]


def through(operation: Operation, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> Any:
    if trail.current_witness.get() or not (guarded := guarded_runtimes()):
        return operation(*args, **kwargs)
    arguments = calls.named_arguments(operation, args, kwargs)
    with transaction.atomic():
        trial = _Trial(guarded, arguments)
        with trail.witnessed(trial.note):
            result = operation(*args, **kwargs)
        if not trial.places:
            return result
        trial.note_moved_runs()
        transaction.set_rollback(True)
    call = StoredCall.of(operation, trial.without_unchanged_values())
    part = Part(call, trial.effects, trial.values, bases.pinned(trial.bases), trial.places, trial.editors)
    raise ApprovalNeeded([part])


def guarded_runtimes() -> dict[int, Runtime]:
    return Runtime.objects.filter(needs_approval=True).in_bulk()


@contextmanager
def rolled_back() -> Iterator[None]:
    """For seeing what operations would do. They need no approval here, since none of them stands."""
    with transaction.atomic(), trail.witnessed(lambda _: None):
        yield
        transaction.set_rollback(True)


class _Trial:
    def __init__(self, guarded: Mapping[int, Runtime], arguments: dict[str, Any]) -> None:
        self.reach, self.arguments = Reach(guarded), arguments
        self.newest_revision = Revision.objects.aggregate(newest=Max("id", default=0))["newest"]
        self.effects: list[ProposedEffect] = []
        self.values: list[list[Detail]] = []
        self.bases: list[Base] = []
        self.places: list[Affected] = []
        self.editors: set[str] = set()
        self.set_parameters: set[str] = set()

    def note(self, recorded: Recorded) -> None:
        event, places = recorded.event, self.reach.needing_approval(recorded)
        if event.action == "parameters.set":
            self.set_parameters |= event.changes.keys()
        if not places:
            # A version in the same change may use it, so the approver must see where it leads or what it holds.
            is_shown = event.action.partition(".")[0] in ("connection", "table", "calendar")
            self.effects.append(
                ProposedEffect(event.action, event.target, event.changes if is_shown else {}, needs_approval=False)
            )
            self.values.append(effects.values_in(recorded) if is_shown else [])
            if is_shown or isinstance(recorded.target, Integration):  # or approving would overwrite later work
                self.bases += bases.of(recorded)
            return
        self.places += places
        self.effects.append(effects.of(recorded))
        self.values.append(effects.values_in(recorded))
        if event.action == "memory.reset" and (file := self.arguments["request"].file):  # which the trail leaves out
            self.values[-1].append(Detail(f"Only the file “{file}” is forgotten."))
        self.bases += bases.of(recorded)
        if event.action == "integration.activate" and isinstance(deployment := recorded.target, Deployment):
            self.editors |= independence.editors(deployment, effects.outgoing(recorded))
            if not any(getattr(each, "version", None) for each in self._documents().values()):  # so it is the draft
                self.bases.append(Base("draft", deployment.integration.code))

    def note_moved_runs(self) -> None:
        by: User | None = self.arguments.get("by")
        new = Revision.objects.filter(pk__gt=self.newest_revision, deployment__in=self.reach.deployments)
        latest = {each.deployment_id or 0: each for each in new.filter(by=by.username if by else "").order_by("id")}
        last = next(effect for effect in reversed(self.effects) if effect.needs_approval)
        last.runs, last.more_schedules = effects.moved_runs(latest, self.newest_revision)

    def without_unchanged_values(self) -> dict[str, Any]:
        """A value that was sent back as it was read is no part of the change, and must not undo what a run assigns."""

        def changed(typed: Mapping[str, Any], deployment: Deployment) -> dict[str, Any]:
            names = {name: each.name for each in parameters.declared(deployment) for name in each.names}
            return {name: value for name, value in typed.items() if names.get(name) in self.set_parameters}

        arguments = dict(self.arguments)
        if "typed" in arguments:
            arguments["typed"] = changed(arguments["typed"], arguments["deployment"])
        elif typed := getattr(arguments.get("request"), "parameters", None):
            kept = {"parameters": changed(typed, arguments["deployment"])}
            arguments["request"] = arguments["request"].model_copy(update=kept)
        return arguments

    def _documents(self) -> dict[str, Document]:
        return {name: each for name, each in self.arguments.items() if isinstance(each, Document)}
