"""A watermark is a parameter that records how far a table was read. It is reset when a version reads another table."""

import re
from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import Any

from console.accounts.models import User
from console.common.errors import Invalid
from console.common.validation import parse
from console.flows.definition import Flow
from console.flows.parameters import Parameter
from console.flows.program import Program, compile_stored
from console.flows.steps.only_changed import OnlyChanged
from console.flows.steps.sql_query import SqlQuery
from console.integrations import parameters
from console.integrations.models import Deployment
from console.integrations.programs import program_of

_NAME = r"""(?:"[^"]*"|`[^`]*`|\[[^\]]*\]|[\w$#]+)"""
_PATH = rf"(?<![\w$#]){_NAME}(?:\.{_NAME})*"


def restart_where_source_changed(locked: Deployment, old: Program, new: Program, *, by: User) -> None:
    restarted = _stale(locked, old, new)
    for parameter in restarted:
        for name in parameter.names:  # or the next run would be one that goes back, and send everything again
            locked.parameters_left.pop(name, None)
    if restarted:
        locked.save(update_fields=["parameters_left"])
        parameters.change(locked, {parameter.name: parameter.default for parameter in restarted}, by=by)
        locked.refresh_from_db(fields=["parameters", "parameter_edits"])


def would_restart(deployment: Deployment, definition: Mapping[str, Any]) -> list[Parameter]:
    """The watermarks that activating this draft or version would set back to their defaults."""
    if not (outgoing := deployment.version or deployment.last_version):
        return []
    try:
        old, new = program_of(outgoing), compile_stored(parse(Flow, definition))
    except Invalid:
        return []
    afterwards = deepcopy(deployment)
    parameters.carry_over(afterwards, new.flow.parameters)
    return _stale(afterwards, old, new)


def _stale(deployment: Deployment, old: Program, new: Program) -> list[Parameter]:
    """Only for queries whose rows go to `only_changed`, which makes it harmless to read everything again."""
    before = list(_sources(old))
    now = parameters.values(new.flow.parameters, deployment.parameters)
    left = parameters.values(new.flow.parameters, deployment.parameters_left)
    stale = {}
    for name, source in _sources(new):
        parameter = new.parameters[name]
        earlier = [was for called, was in before if called in parameter.names]
        if earlier and source not in earlier and now[name] == left[name] != parameter.default:
            stale[name] = parameter
    return list(stale.values())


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
