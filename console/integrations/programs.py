"""An LRU cache of compiled versions. A version never changes, so each is compiled once."""

import hashlib
from collections import OrderedDict
from collections.abc import Iterable
from threading import Lock
from typing import Any

from console.common import exactjson
from console.common.errors import Invalid
from console.common.validation import parse
from console.flows.definition import Flow
from console.flows.program import Program, compile_stored
from console.integrations.models import Version

MAX_CACHED = 2000

_cache: OrderedDict[str, Program | Invalid] = OrderedDict()  # by digest
_lock = Lock()


def program_of(version: Version) -> Program:
    program = programs_of([version])[version.pk]
    if isinstance(program, Invalid):
        raise Invalid(program.detail, program.problems)
    return program


def programs_of(versions: Iterable[Version]) -> dict[int, Program | Invalid]:
    """Each version's program, or why it has none, by id. The definitions that are needed come in one query."""
    digests = {version.pk: version.digest for version in versions}
    with _lock:
        found = {digest: _cache.pop(digest) for digest in set(digests.values()) if digest in _cache}
    if missing := {digest: pk for pk, digest in digests.items() if digest not in found}:
        definitions = Version.objects.filter(pk__in=missing.values()).values_list("digest", "definition")
        found |= {digest: _compile(definition) for digest, definition in definitions}
    with _lock:
        _cache.update(found)
        while len(_cache) > MAX_CACHED:
            _cache.popitem(last=False)
    return {pk: found[digest] for pk, digest in digests.items()}


def digest_of(definition: dict[str, Any]) -> str:
    """Versions that do the same, such as a clone's, have the same digest and share a program."""
    parts = [definition.get("parameters"), definition.get("steps"), *filter(None, [definition.get("on_error")])]
    return hashlib.sha256(exactjson.encode(parts)).hexdigest()


def _compile(definition: object) -> Program | Invalid:
    try:
        return compile_stored(parse(Flow, definition))
    except Invalid as refusal:
        return refusal
