"""Applying files, all or none, with the operations that the pages and the API call.

The files are compared first, with nothing locked. Only those that differ go on to the transaction, or to a proposal.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from operator import attrgetter
from pathlib import PurePosixPath
from typing import NamedTuple

from django.db import transaction

from console.accounts.models import User
from console.audit import chain, trail
from console.audit.gate import ApprovalNeeded, proposable
from console.common import yamlfiles
from console.common.errors import Conflict, Forbidden, Invalid, Problem, Refusal
from console.common.losses import Loss
from console.common.wording import first_few
from console.runtimes import Runtime
from runs.operations.configuration.kinds import KINDS
from runs.operations.configuration.kinds.base import AGREE, ApplyStep, Data, FileDifference
from runs.operations.configuration.kinds.integrations import Integrations

MAX_FILES = 10_000
MAX_BYTES = 50_000_000
MAX_PROBLEMS = 200

Documents = dict[str, dict[str, Data]]  # by folder, and then by path


class ApplyPlan(NamedTuple):
    documents: Documents  # those that differ
    differences: dict[str, FileDifference]  # by path
    unchanged: int


class _Faults:
    """Gathers the refusals of many files, so that one attempt names them all."""

    def __init__(self) -> None:
        self.problems: list[Problem] = []
        self.types: set[type[Refusal]] = set()

    def add(self, path: str, refusal: Refusal) -> None:
        self.types.add(next((each for each in (Forbidden, Conflict) if isinstance(refusal, each)), Invalid))
        if isinstance(refusal, Loss):
            lost = first_few([f"{each.name} ({each.note})" for each in refusal.shown], 5)
            self.problems.append(Problem(path, f"{refusal.heading}: {lost}. {AGREE}"))
            return
        for field, message in refusal.problems or [Problem("", refusal.detail)]:
            self.problems.append(Problem(f"{path}: {field}" if field else path, message))

    @contextmanager
    def of(self, path: str) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            self.add(path, refusal)

    def raise_any(self) -> None:
        if self.problems:
            gravest = next(each for each in (Forbidden, Invalid, Conflict) if each in self.types)
            raise gravest(str(Invalid.listing(self.problems)), self.problems[:MAX_PROBLEMS])


def plan(files: dict[str, str], runtime: Runtime, *, by: User, accepted: bool = False) -> ApplyPlan:
    """`files` has each file's text, by its path within the folder."""
    faults, differences = _Faults(), {}
    documents = _read(files, faults)
    for folder, some in documents.items():
        kind = KINDS[folder](runtime, by, accepted=accepted)
        for path, field, message in kind.identify(some, {path: PurePosixPath(path).stem for path in some}):
            faults.add(path, Invalid.at(field, message))
        for path, document in some.items():
            with faults.of(path):
                if difference := kind.difference(document):
                    differences[path] = difference
    faults.raise_any()
    differing = {
        folder: {path: some[path] for path in some if path in differences} for folder, some in documents.items()
    }
    return ApplyPlan(
        {folder: some for folder, some in differing.items() if some}, differences, len(files) - len(differences)
    )


@proposable
@chain.batched()
def apply(documents: Documents, runtime: Runtime, *, by: User, accepted: bool = False) -> None:
    """Takes a plan's documents. `accepted` agrees to every loss."""
    activated: set[str] = set()
    kinds = [KINDS[folder](runtime, by, accepted=accepted, activated=activated) for folder in documents]
    steps = [step for kind in kinds for step in kind.steps(documents[kind.folder], by)]
    _take(sorted(steps, key=attrgetter("stage")))
    counts = {folder: len(some) for folder, some in documents.items()}
    trail.record(by, "configuration.apply", runtime, after=counts)


def rehearse(documents: Documents, runtime: Runtime, *, by: User, accepted: bool = False) -> bool:
    """A dry run: it applies them, with every check, and rolls back. Returns whether they would need approval."""
    try:
        with transaction.atomic():
            apply(documents, runtime, by=by, accepted=accepted)
            transaction.set_rollback(True)
    except ApprovalNeeded:
        return True
    return False


def _read(files: dict[str, str], faults: _Faults) -> Documents:
    """A file's folder says what it holds. One that is in none of them may be an integration, as Export gives it."""
    documents: Documents = {folder: {} for folder in KINDS}
    for path, text in sorted(files.items()):
        with faults.of(path):
            kind = KINDS.get(path.partition("/")[0].lower().replace("_", "-"))
            document = yamlfiles.load(text.encode(), max_bytes=(kind or Integrations).max_bytes)
            if not (kind or "steps" in document):
                raise Invalid(f"Put this file in the folder for what it holds: {', '.join(sorted(KINDS))}.")
            documents[(kind or Integrations).folder][path] = document
    return documents


def _take(steps: Sequence[ApplyStep]) -> None:
    """A step that is refused is tried again after the others, for as long as any succeeds.

    So a chain or a `wait_for` can be turned round, though halfway there it would be a cycle.
    """
    while steps:
        refused = [(step, refusal) for step in steps if (refusal := _refusal_of(step))]
        if len(refused) == len(steps):
            faults = _Faults()
            _, earliest = next(
                groupby(refused, lambda each: each[0].stage)
            )  # the later ones may only follow from these
            for step, refusal in earliest:
                faults.add(step.path, refusal)
            faults.raise_any()
        steps = [step for step, _ in refused]


def _refusal_of(step: ApplyStep) -> Refusal | None:
    try:
        with chain.batched():
            step.call()
    except Refusal as refusal:
        return refusal
    return None
