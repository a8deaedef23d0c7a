"""The preview: a Try that nobody asked for, which follows each change to the steps so far.

So it runs only steps that are harmless to run, on fewer records. What a step read from another system is kept in this
process's memory for a short while, so that changing the steps after it asks that system nothing.
"""

import secrets
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from django.core.cache.backends.locmem import LocMemCache

from console.connectors.registry import all_types
from console.db.optimistic_locking import digest
from console.flows.dry_run import Economy, compile_until
from console.flows.host import ScheduleClock
from console.flows.program import Program
from console.flows.readings import Reading
from console.flows.records.results import SIDES
from console.flows.step import Category, Step
from console.integrations.designer import dry_run
from console.integrations.designer.draft import Draft
from console.integrations.designer.dry_run import DryRunResult
from console.integrations.designer.problems import StepProblem
from console.integrations.designer.step_tree import StepNode
from console.uploads import store

LIMIT = 1000
CACHE_SECONDS = 120

T = TypeVar("T")

_cache = LocMemCache("readings", {"TIMEOUT": CACHE_SECONDS, "OPTIONS": {"MAX_ENTRIES": 60}})


class StepPreview(NamedTuple):
    node: StepNode  # the last step to run
    reached: list[StepNode]
    version: str  # changes whenever its outcome may


def planned(draft: Draft, node: StepNode, faults: dict[str, list[StepProblem]]) -> StepPreview | None:
    """For the step itself or, while that is unfinished or may not run unasked, for the one whose records it takes."""
    for last in filter(None, [node, draft.by_id.get(node.source.partition(".")[0])]):
        reached = [*draft.nodes[: draft.nodes.index(last) + 1], *last.inside()]
        if "" not in faults and all(each.path not in faults and is_harmless(draft, each) for each in reached):
            flow = [last.id, draft.document.get("on_error"), draft.document["parameters"]]
            return StepPreview(last, reached, digest([*flow, *(each.step for each in reached)]))
    return None


def run(draft: Draft, id: str, clock: ScheduleClock) -> DryRunResult:
    """Only for a step that `planned` gives."""
    keys = _keys(draft, id)
    found = _cache.get_many(keys.values())
    held = {step: found[key] for step, key in keys.items() if key in found}
    readings = {step: each for step, each in held.items() if isinstance(each, Reading)}
    # A failure is kept too, or a wrong password would be tried until the account was locked.
    if failed := [(why, step) for step, why in held.items() if isinstance(why, str)]:
        return DryRunResult(*failed[0], [], {}, is_partial=False, readings={})
    result = dry_run.try_until(draft, id, clock, Economy(LIMIT, {step: readings.get(step) for step in keys}))
    _cache.set_many({keys[step]: reading for step, reading in result.readings.items()})
    if result.failed_step in keys.keys() - readings.keys():
        _cache.set(keys[result.failed_step], result.failure)
    return result


def cached(draft: Draft, asked: Any, find: Callable[[], T]) -> T:
    """What `find` gives, for as long as a preview's records would be kept. `asked` is what else it depends on."""
    return _cache.get_or_set(digest([_circumstances(draft), asked]), find)  # type: ignore[return-value]


def forget(draft: Draft) -> None:
    """So that after a Try, which reads afresh, nothing goes back to older records."""
    _cache.delete(_epoch_key(draft))


def is_harmless(draft: Draft, node: StepNode) -> bool:
    """Whether the step is complete, and may be tried unasked."""
    if not (step := draft.survey.steps.get(node.id)) or not step.is_previewed:
        return False
    if not ((connection := draft.usable.get(_connection_of(step))) and step.gives_records):
        return True
    around = node.parent
    while around and not (around.model.loops or around.model.repeats):
        around = around.parent
    return not (around or all_types()[connection.type].reading_may_remove)


def _connection_of(step: Step) -> str:
    return vars(step).get("connection") or ""


def _keys(draft: Draft, id: str) -> dict[str, str]:
    """By the id of each step that reads another system, a digest of all that its records depend on."""
    program, common = compile_until(draft.document, id), _circumstances(draft)
    return {
        step.id: digest([common, *_asked(draft, program, step)])
        for step in program.steps
        if step.group is Category.READ and not step.writes and _connection_of(step) in draft.usable
    }


def _epoch_key(draft: Draft) -> str:
    """Of a random value that is part of all this draft's keys, so that deleting it invalidates them."""
    return f"epoch:{draft.user.pk}:{draft.deployment.pk}"


def _circumstances(draft: Draft) -> str:
    """All but the steps that records depend on. They are kept for one user, and only while the grants stay."""
    deployment, document = draft.deployment, draft.document
    samples = store.whole().filter(integration_code=deployment.integration.code, by=draft.user)
    return digest(
        [
            _cache.get_or_set(_epoch_key(draft), secrets.token_hex, timeout=None),
            [deployment.memory_generation, deployment.parameters, document["parameters"], document.get("on_error")],
            [[code, each.settings, each.secrets] for code, each in draft.usable.items()],
            [each.revision_id for each in draft.tables.values()],
            samples.values_list("pk", flat=True).first(),
        ]
    )


def _asked(draft: Draft, program: Program, step: Step) -> list[Any]:
    node = draft.by_id[step.id]
    uses = {path[0] for path in program.uses(step)}
    earlier = draft.nodes[: draft.nodes.index(node)] if uses - {"params", "run"} else []
    return [
        {field: value for field, value in node.step.items() if field != "name"},
        [each.step for each in earlier],
        sorted(program.indexed_fields(step.id)),
        [program.mentions(f"{step.id}.{side}") for side in SIDES],
    ]
