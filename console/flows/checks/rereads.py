"""Finds files that every run would read again, only to add or post the same records once more."""

import re
from collections.abc import Iterable, Iterator

from console.common.errors import Problem
from console.common.wording import quoted
from console.flows.step import Step
from console.flows.steps.http import Http
from console.flows.steps.only_changed import OnlyChanged
from console.flows.steps.read_files import ReadFiles
from console.flows.steps.sql_execute import SqlExecute
from console.flows.steps.sql_write import SqlWrite
from console.flows.templates import Template

_INSERT = re.compile(r"\binsert\s+into\b|^\s*insert\s+(?!\s|or\b|ignore\b)", re.IGNORECASE)
_GUARD = re.compile(r"\b(on\s+conflict|on\s+duplicate\s+key|not\s+exists|not\s+in)\b", re.IGNORECASE)


class RereadCheck:
    """Given a flow's steps in order, traces the records of each `read_files` that keeps and rereads its files."""

    def __init__(self) -> None:
        self._readers: dict[str, set[str]] = {}  # by step id, the paths of those that its records come from
        self._loops: dict[str, str] = {}  # the id of the loop at each path
        self._within: dict[str, str] = {}  # by step id, the innermost loop that it is or is in
        self._reported: set[str] = set()

    def follow(self, step: Step, path: str, templates: Iterable[Template]) -> Iterator[Problem]:
        loop = next((id for at, id in reversed(self._loops.items()) if path.startswith(f"{at}.")), "")
        readers = self._feeding(step, templates, loop)
        for side in step.sides:
            self._readers[f"{step.id}.{side}"] = self._feeding(step, templates, loop, side)
        if isinstance(step, ReadFiles) and not step.content:
            readers = {path} if step.only_new is None and step.after == "keep" else set()
        self._readers[step.id] = set() if isinstance(step, OnlyChanged) else readers
        self._within[step.id] = step.id if step.loops else loop
        if step.loops:
            self._loops[path] = step.id
        if harm := _harm(step):
            for reader in sorted(readers - self._reported):
                self._reported.add(reader)
                yield Problem(
                    f"{reader}.only_new",
                    f"Every run would read the same files, and {quoted(step.label)} would {harm} again. "
                    "Choose Yes (only_new: true) to read each file once, or No (only_new: false) if that is meant.",
                )

    def _feeding(self, step: Step, templates: Iterable[Template], loop: str, side: str = "") -> set[str]:
        """The readers whose records reach this step. A lookup's table and a count of records don't count."""
        sources = [name.removesuffix(".rejected") for name in step.feeders(side)]
        ids = list(sources)
        for name, *parts in (used for template in templates for used in template.uses):
            if "records" in parts[:2] or parts[:1] == ["file"] or ("first" in parts[:2] and not sources):
                ids.append(name)
        if not any(self._within.get(id.partition(".")[0]) == loop for id in ids):
            ids.append(loop)  # each of its turns does the same again
        return {reader for id in ids for reader in self._readers.get(id, ())}


def _harm(step: Step) -> str:
    match step:
        case SqlWrite(key=[]):
            return "add the same rows"
        case SqlExecute() if _INSERT.search(step.sql) and not _GUARD.search(step.sql):
            return "add the same rows"
        case Http(method="POST", safe_to_repeat=False):
            return "post the same records"
    return ""
