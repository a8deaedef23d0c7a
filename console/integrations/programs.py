"""Versions, compiled. A version never changes, so each is compiled once and kept while it is in use."""

from collections import OrderedDict
from collections.abc import Iterable
from threading import Lock

from console.errors import Invalid
from console.flows.definition import Flow
from console.flows.program import Program, compile_flow
from console.integrations.models import Version
from console.validation import parse

MOST_KEPT = 2000

_kept: OrderedDict[str, Program | Invalid] = OrderedDict()  # by digest
_lock = Lock()


def program_of(version: Version) -> Program:
    program = programs_of([version])[version.pk]
    if isinstance(program, Invalid):
        raise Invalid(program.detail, program.problems)
    return program


def programs_of(versions: Iterable[Version]) -> dict[int, Program | Invalid]:
    """Each version's program, or why it has none, by id. The definitions that are needed come in one query."""
    keys = {version.pk: version.digest for version in versions}
    with _lock:
        found = {pk: _kept.pop(key) for pk, key in keys.items() if key in _kept}
    missing = Version.objects.filter(pk__in=keys.keys() - found.keys()).values_list("pk", "definition")
    found |= {pk: _compile(definition) for pk, definition in missing}
    with _lock:
        _kept.update((keys[pk], program) for pk, program in found.items())
        while len(_kept) > MOST_KEPT:
            _kept.popitem(last=False)
    return found


def _compile(definition: object) -> Program | Invalid:
    try:
        return compile_flow(parse(Flow, definition))
    except Invalid as refusal:
        return refusal
