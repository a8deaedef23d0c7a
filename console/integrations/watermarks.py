"""A watermark says how far one source has been read. It says nothing of the source that takes that one's place."""

import re
from collections.abc import Iterator

from console.accounts.models import User
from console.flows.program import Program
from console.flows.steps.only_changed import OnlyChanged
from console.flows.steps.sql_query import SqlQuery
from console.integrations import parameters
from console.integrations.models import Deployment

_NAME = r"""(?:"[^"]*"|`[^`]*`|\[[^\]]*\]|[\w$#]+)"""
_PATH = rf"(?<![\w$#]){_NAME}(?:\.{_NAME})*"


def restart_where_source_changed(locked: Deployment, old: Program, new: Program, *, by: User) -> None:
    """Only for queries whose rows go to `only_changed`, which makes it harmless to read everything again."""
    before, now = list(_sources(old)), parameters.current(locked)
    left = parameters.values(new.flow.parameters, locked.parameters_left)
    restarted = {}
    for name, source in _sources(new):
        parameter = new.parameters[name]
        earlier = [was for called, was in before if called in parameter.names]
        if earlier and source not in earlier and now[name] == left[name] != parameter.default:
            restarted[name] = parameter.default
            for each in parameter.names:  # or the next run would be one that goes back, and send everything again
                locked.parameters_left.pop(each, None)
    if restarted:
        locked.save(update_fields=["parameters_left"])
        parameters.change(locked, restarted, by=by)
        locked.refresh_from_db(fields=["parameters", "parameter_edits"])


def _sources(program: Program) -> Iterator[tuple[str, list[str]]]:
    """Each watermark, with the connection, table and column that it is compared with."""
    held = {step.source for step, _ in program.outline if isinstance(step, OnlyChanged)}
    for step, _ in program.outline:
        if not (isinstance(step, SqlQuery) and step.id in held):
            continue
        for bind, template in step.bind.items():
            table = re.search(rf"\bfrom\s+({_PATH})", step.sql, re.IGNORECASE)
            column = re.search(rf"({_PATH})\s*>=?\s*:{re.escape(bind)}\b", step.sql)
            if table and column:
                source = [step.connection, _bare(table[1]), _bare(column[1]).rpartition(".")[2]]
                yield from ((name, source) for name in program.parameters if ("params", name) in template.uses)


def _bare(name: str) -> str:
    return re.sub(r'["`\[\]]', "", name).casefold()
