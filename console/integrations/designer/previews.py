"""What a form shows of the outside before anything runs: a service's reply, or the file that would be written."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any, NamedTuple

from console.accounts.models import User
from console.common.errors import Invalid
from console.flows.context import Context
from console.flows.fields import Kind
from console.flows.host import ScheduleClock
from console.flows.records.values import Record
from console.flows.step import Step
from console.flows.steps.http import Http
from console.flows.steps.write_file import WriteFile
from console.flows.web.outlines import OutlineLine
from console.integrations.designer import dry_run
from console.integrations.designer.draft import Draft
from console.integrations.designer.step_tree import StepNode, walk

SAMPLE_SIZE = 5
_ABOUT_THE_REPLY = ("records", "paging", "download", "succeeded_if")  # and so no reason not to make the call


class FilePreview(NamedTuple):
    name: str  # empty if there are no records, and the file would be skipped
    lines: list[str]  # of a text file
    fields: list[str]
    records: list[Record]


def reply_to_step(draft: Draft, node: StepNode, clock: ScheduleClock) -> list[OutlineLine]:
    """The steps before it are tried first, since its path may hold their values."""
    if not node.given(Kind.CONNECTION):
        raise Invalid("First choose the service, and give the path to call.")
    document = deepcopy(draft.document)
    step = next(each.step for each in walk(document["steps"]) if each.path == node.path)
    for name in _ABOUT_THE_REPLY:
        step.pop(name, None)
    return dry_run.look_in_draft(draft, document, node.id, clock, _outline)


def reply_to(code: str, path: str, *, by: User) -> list[OutlineLine]:
    """`path` is as a step has it."""
    step = {"id": "call", "type": "http", "connection": code, "path": path}
    return dry_run.look_in_unsaved({"name": "Call", "steps": [step]}, "call", _outline, by=by)


def first_file(document: Mapping[str, Any], *, by: User) -> FilePreview:
    """Of a flow that is not saved yet, as its first run would write it."""
    writers = (node for node in walk(deepcopy(document["steps"])) if node.model is WriteFile)
    if not (writer := next(writers, None)):
        raise Invalid("It writes no file.")
    return dry_run.look_in_unsaved(document, writer.id, _file, by=by)


def _outline(step: Step, context: Context) -> list[OutlineLine]:
    assert isinstance(step, Http)
    return step.outline(context)


def _file(step: Step, context: Context) -> FilePreview:
    step.dry_run(context)
    records = context.source(step.main_source)
    name = context.result.offered.get("path", "")
    return FilePreview(name, list(context.result.preview), records.fields, records.head(SAMPLE_SIZE))
