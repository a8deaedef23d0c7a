"""Turns the codes in audit entries into the names of integrations, connections and the like, deleted ones too."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from django.db.models import Model, Q

from console.audit.models import Entry
from console.connections.models import Connection
from console.integrations.models import Integration
from console.runtimes import Runtime
from console.tables.models import Table

RENAMES = Q(changes__contains='"name":{"before":')


@dataclass(frozen=True)
class SubjectKind:
    noun: str
    model: type[Model]
    edit: str  # the action that can rename one
    subjects: tuple[str, ...]  # of the actions whose target starts with the code of one

    def ever(self) -> dict[str, list[str]]:
        """Every code that there has been, with each name that went with it, newest first."""
        found = {code: [name] for code, name in self.model._default_manager.values_list("code", "name")}
        renamed = Entry.objects.filter(RENAMES, action__in=[self.edit, f"{self.noun}.delete"]).order_by("-id")
        for target, changes in renamed.values_list("target", "changes"):
            if " " not in target and "name" in changes:
                found.setdefault(target, []).append(changes["name"]["before"])
        return found

    def entries(self) -> Q:
        return Q(*(Q(action__startswith=f"{subject}.") for subject in self.subjects), _connector=Q.OR)


INTEGRATION = SubjectKind(
    "integration",
    Integration,
    "integration.edit",
    ("integration", "parameters", "memory", "schedule", "run", "failed_record", "backfill", "dashboard", "export"),
)
CONNECTION = SubjectKind("connection", Connection, "connection.change", ("connection",))
RUNTIME = SubjectKind("runtime", Runtime, "runtime.change", ("runtime",))
TABLE = SubjectKind("table", Table, "table.change", ("table",))
KINDS = {kind.noun: kind for kind in (INTEGRATION, CONNECTION, RUNTIME, TABLE)}
_BY_SUBJECT = {subject: kind for kind in KINDS.values() for subject in kind.subjects}


class NameHistory:
    """The names of some codes of one kind. A code that was given out again keeps its old name in older entries."""

    def __init__(self, kind: SubjectKind, codes: Collection[str] | None = None) -> None:
        rows, deletions = kind.model._default_manager.all(), Entry.objects.filter(action=f"{kind.noun}.delete")
        if codes is not None:
            rows, deletions = rows.filter(code__in=codes), deletions.filter(target__in=codes)
        self._living: dict[str, str] = dict(rows.values_list("code", "name"))
        self._deleted: dict[str, list[tuple[int, str]]] = defaultdict(list)
        for number, code, changes in deletions.order_by("id").values_list("id", "target", "changes"):
            self._deleted[code].append((number, changes.get("name", {}).get("before") or code))

    def of(self, code: str, entry: int | None = None, *, deleted: bool = False) -> str:
        """The name that went with the code at that entry, or now, or when it was `deleted`. The code, if none did."""
        gone = self._deleted.get(code, [])
        if entry and (name := next((name for number, name in gone if number >= entry), None)):
            return name
        return gone[-1][1] if gone and (deleted or code not in self._living) else self._living.get(code, code)


class Directory:
    """Names of every kind. Without `codes` it reads all, for when they can't be known beforehand."""

    def __init__(self, codes: Iterable[str] | None = None) -> None:
        wanted = None if codes is None else set(codes)
        self._names = {kind: NameHistory(kind, wanted) for kind in KINDS.values()}

    def name(self, kind: SubjectKind, code: str, entry: int | None = None) -> str:
        return self._names[kind].of(code, entry)

    def target(self, kind: SubjectKind, target: str, entry: int | None = None) -> str:
        """`PAYROLL on eu` reads “Payroll feed on Europe”, and `PAYROLL run 7` reads “Payroll feed, run 7”."""
        match target.split(" "):
            case [code]:
                return self.name(kind, code, entry)
            case [code, "on", runtime]:
                return f"{self.name(kind, code, entry)} on {self.name(RUNTIME, runtime, entry)}"
            case [code, "run" | "record" as noun, number]:
                return f"{self.name(kind, code, entry)}, {noun} {number}"
        return target

    def target_of(self, number: int, action: str, target: str, changes: dict[str, Any]) -> str:
        kind = _BY_SUBJECT.get(action.partition(".")[0])
        is_of_a_table = action == "export.download" and "what" not in changes
        return self.target(kind, target, number) if kind and not is_of_a_table else target
