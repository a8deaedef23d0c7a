"""Checks uploads before their run is made: the steps that will read them do so now, in a dry run.

No other step takes part, so the check reaches no other system, and can't fail for a cause that is not in the file.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from django.utils import timezone

from console import children
from console.common.errors import Invalid, Problem
from console.common.wording import first_few, quoted
from console.flows.dry_run import DryRun, WritesNothing, compile_until, try_program
from console.flows.host import Halted, Host, RunFacts, StepReport
from console.flows.program import Program
from console.flows.records.field_names import spellings
from console.flows.step import Step
from console.integrations.models import Version
from console.integrations.programs import program_of
from console.isolation.hosts import ChildHost
from console.isolation.proxies import Copied, copy_properties
from console.isolation.tasks import ChildLost, Parent, Task
from console.uploads import store
from console.uploads.models import Upload

TIMEOUT_SECONDS = 15
MAX_NAMED = 12


def check(version: Version, values: Mapping[str, Any], uploads: Mapping[str, Upload]) -> None:
    """`values` are those of the other parameters. Call it outside any transaction."""
    program, host = program_of(version), _CheckHost(values, uploads)
    for written, step, name in _readers(version.definition, program, uploads):
        document = version.definition | {"steps": [written]}
        task = Task(_try, [document, step.id, copy_properties(host, Host)], served=host)
        with suppress(Halted, ChildLost):  # the run has longer, and says what stops it
            if fault := _fault(children.run_for_page(task, TIMEOUT_SECONDS), program, step, uploads[name]):
                raise Invalid.listing([Problem(f"parameters.{name}", fault)])


def _readers(
    definition: Mapping[str, Any], program: Program, uploads: Mapping[str, Upload]
) -> Iterator[tuple[Any, Step, str]]:
    """The steps that are sure to read an upload and need nothing else, each as written and with its parameter."""
    for written, step in zip(definition["steps"], program.flow.steps, strict=True):
        uses = program.uses(step)
        names = [name for name in uploads if ("params", name) in uses]
        stands_alone = not written.get("pgp") and all(path[0] == "params" for path in uses)
        if step.type == "read_files" and names and stands_alone:
            yield written, step, names[0]


def _fault(tried: DryRun, program: Program, step: Step, upload: Upload) -> str:
    if failure := tried.outcome.failure:
        return failure.detail or failure.message
    sample = tried.samples.get(step.id)
    if not (sample and sample.fields):
        return ""
    missing = [name for name in _required(program, step.id) if not spellings(name, sample.fields)]
    if not missing:
        return ""
    lacks, has = (first_few(list(map(quoted, names)), MAX_NAMED) for names in (missing, sample.fields))
    return f"{quoted(upload.name)} lacks the column{'s' * bool(missing[1:])} {lacks}. It has {has}."


def _required(program: Program, id: str) -> list[str]:
    """The fields that the steps which are sure to take that step's records can't do without."""
    names: list[str] = []
    for step in program.flow.steps:
        if step.main_source == id:
            templates = program.templates.get(step.id, ())
            names += [name for template in templates for owner, name in template.fields if owner == "row"]
            names += step.record_key
    return list(dict.fromkeys(names))


class _CheckHost(WritesNothing):
    def __init__(self, values: Mapping[str, Any], uploads: Mapping[str, Upload]) -> None:
        now = timezone.now()
        self.run = RunFacts(0, 0, now, now, now, now)
        self.parameters = {**values, **{name: upload.value for name, upload in uploads.items()}}
        self.memory = self.control = self
        self._uploads = uploads

    def progress(self, steps: Sequence[StepReport]) -> None: ...

    def uploaded(self, parameter: str, number: int) -> bytes:
        return store.chunk(self._uploads[parameter], number)


def _try(parent: Parent, document: Mapping[str, Any], id: str, copied: Copied) -> DryRun:
    return try_program(compile_until(document, id), ChildHost(parent, copied))
