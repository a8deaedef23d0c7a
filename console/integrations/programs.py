"""An LRU cache of compiled versions. A version never changes, so each is compiled once."""

import hashlib
from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from threading import Lock
from typing import Any

from console.common import exactjson
from console.common.errors import Invalid
from console.common.validation import parse
from console.flows.definition import Flow
from console.flows.program import Program, compile_stored
from console.integrations.models import Version

MAX_CACHED = 2000
MAX_CACHED_IN_CHILD = 100


@dataclass(frozen=True)
class Source:
    """A version's flow. A worker only reads it, and sends `definition` to the child that compiles it."""

    definition: bytes
    flow: Flow

    @cached_property
    def program(self) -> Program:
        return compile_stored(self.flow)


_cache: OrderedDict[str, Source | Invalid] = OrderedDict()  # by digest
_lock = Lock()


def program_of(version: Version) -> Program:
    program = programs_of([version])[version.pk]
    if isinstance(program, Invalid):
        raise Invalid(program.detail, program.problems)
    return program


def programs_of(versions: Iterable[Version]) -> dict[int, Program | Invalid]:
    """Each version's program, or why it has none, by id."""
    return {pk: each if isinstance(each, Invalid) else each.program for pk, each in sources_of(versions).items()}


def program_of_draft(draft: dict[str, Any]) -> Program:
    """For one that is about to become a version, which then need not be compiled again."""
    source = Source(exactjson.encode(draft), parse(Flow, draft))
    if source.program.problems:
        raise Invalid.listing(source.program.problems)
    with _lock:
        _cache[digest_of(draft)] = source
    return source.program


def step_names(version_ids: Iterable[int]) -> dict[int, dict[str, str]]:
    """For each version, what its steps are called, by their ids."""
    programs = programs_of(Version.objects.filter(pk__in=set(version_ids)).only("digest"))
    return {pk: {} if isinstance(program, Invalid) else program.labels for pk, program in programs.items()}


def sources_of(versions: Iterable[Version]) -> dict[int, Source | Invalid]:
    """The definitions that are needed come in one query."""
    digests = {version.pk: version.digest for version in versions}
    with _lock:
        found = {digest: _cache.pop(digest) for digest in set(digests.values()) if digest in _cache}
    if missing := {digest: pk for pk, digest in digests.items() if digest not in found}:
        definitions = Version.objects.filter(pk__in=missing.values()).values_list("digest", "definition")
        found |= {digest: _read(definition) for digest, definition in definitions}
    with _lock:
        _cache.update(found)
        while len(_cache) > MAX_CACHED:
            _cache.popitem(last=False)
    return {pk: found[digest] for pk, digest in digests.items()}


def digest_of(definition: dict[str, Any]) -> str:
    """Versions that do the same, such as a clone's, have the same digest and share a program."""
    parts = [definition.get("parameters"), definition.get("steps"), *filter(None, [definition.get("on_error")])]
    return hashlib.sha256(exactjson.encode(parts)).hexdigest()


@lru_cache(MAX_CACHED_IN_CHILD)
def compiled(definition: bytes) -> Program:
    return compile_stored(parse(Flow, exactjson.decode(definition)))


def _read(definition: object) -> Source | Invalid:
    try:
        return Source(exactjson.encode(definition), parse(Flow, definition))
    except Invalid as refusal:
        return refusal
