"""Connections, with their settings for single runtimes. No secret is written, or shown in a difference."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from copy import copy
from functools import cached_property, partial

from console.accounts.granting import Grants
from console.accounts.models import User
from console.accounts.roles import Ability, Role
from console.common import yamlfiles
from console.common.errors import Invalid, Problem, not_found_at
from console.common.validation import Document, parse
from console.connections import runtime_settings
from console.connections.models import Connection
from console.connections.settings_merge import fill
from console.connectors.registry import all_types
from console.connectors.schema import flat_form
from console.integrations.deployments import runtime_named
from runs.operations import stoppages
from runs.operations.configuration.kinds.base import (
    ApplyStage,
    ApplyStep,
    Data,
    FileDifference,
    FileKind,
    code_of,
    lines,
)
from runs.operations.connections import editing

NO_SECRETS = "Files hold no secrets, so save this connection in the console or through the API first."


class _Runtimes(Document):
    runtimes: dict[str, Data] = {}


class Connections(FileKind):
    folder = "connections"

    def exported(self) -> Iterator[tuple[str, str]]:
        if self.may(Ability.ADMINISTER):
            yield from ((code, _text(connection)) for code, connection in self._stored.items())
        elif self._stored:
            self.notes.append("Connections are left out, since only an administrator may see their settings.")

    def difference(self, document: Data) -> FileDifference | None:
        code = code_of(document)
        stored = self._stored.get(code)
        # So a developer can apply a folder that an administrator exported, and one whose key is lost holds up nothing.
        if stored and document == yamlfiles.load(_text(stored).encode()):
            return None
        if self.by:
            self.by.require(Ability.ADMINISTER)
        main, own = _parts(document, stored)
        new = copy(stored) if stored else Connection(code=code)
        with _explained(main):
            read, secrets = fill(new, main)
        new.name, new.type = read.name, read.type
        after = {"name": new.name, "type": new.type, **new.settings, "granted_to": granted(read.granted_to)}
        found = _lines(stored.document() if stored else {}, after | {"code": code}, secrets)
        for runtime_code, settings in own.items():
            with _explained(main, f"runtimes.{runtime_code}."):
                found += [f"on {runtime_code} › {line}" for line in _on_runtime(new, runtime_code, settings)]
        return FileDifference("add") if not stored else FileDifference("change", found) if found else None

    def steps(self, documents: dict[str, Data], by: User) -> Iterator[ApplyStep]:
        by.require(Ability.ADMINISTER)
        return (
            ApplyStep(ApplyStage.RESOURCES, path, partial(self._save, each, by)) for path, each in documents.items()
        )

    def _save(self, document: Data, by: User) -> None:
        code = code_of(document)
        stored = self._stored.get(code)
        main, own = _parts(document, stored)
        with stoppages.refused_unless(self.accepted) if stored else nullcontext(), _explained(main):
            editing.save(code, main, by=by)
        for runtime_code, settings in own.items():
            with _explained(main, f"runtimes.{runtime_code}."):
                runtime_settings.save(code, runtime_named(runtime_code), settings, by=by)

    @cached_property
    def _stored(self) -> dict[str, Connection]:
        rows = Connection.objects.prefetch_related("granted_users", "runtime_settings__runtime")
        return {row.code: row for row in rows}


def granted(grants: Grants) -> Data:
    """As `granted_to()` would give them once they are saved."""
    return {"roles": [role.value for role in Role if role in grants.roles], "users": sorted(set(grants.users))}


def _text(connection: Connection) -> str:
    own = {row.runtime.code: row.settings for row in connection.runtime_settings.all()}
    return yamlfiles.dump(connection.document() | ({"runtimes": dict(sorted(own.items()))} if own else {}))


def _parts(document: Data, stored: Connection | None) -> tuple[Data, dict[str, Data]]:
    """The main settings, and those of each runtime. Grants that the file leaves out stay."""
    main = {name: value for name, value in document.items() if name != "runtimes"} | {"code": code_of(document)}
    if stored and main.get("granted_to") is None:
        main["granted_to"] = stored.granted_to()
    return main, parse(_Runtimes, {"runtimes": document.get("runtimes")}).runtimes


def _on_runtime(connection: Connection, runtime_code: str, settings: Data) -> list[str]:
    with not_found_at(""):
        runtime = runtime_named(runtime_code)
    if runtime.is_default:
        raise Invalid("The default runtime uses the main settings, at the top of the file.")
    placed = connection.on(
        runtime, connection.runtime_settings.filter(runtime=runtime).first() if connection.pk else None
    )
    before = placed.settings
    _, secrets = fill(placed, {"type": connection.type, **settings})
    return _lines(before, placed.settings, secrets)


def _lines(before: Data, after: Data, secrets: list[str]) -> list[str]:
    return lines(before, after) + [f"{path}: (changed)" for path in secrets]


@contextmanager
def _explained(document: Data, prefix: str = "") -> Iterator[None]:
    """Says of a secret that is missing why it is, and where it can be entered."""
    try:
        yield
    except Invalid as refusal:
        declaration = all_types().get(str(document.get("type")))
        secret = {setting.name for setting in flat_form(declaration) if setting.is_secret} if declaration else ()
        raise Invalid.listing(
            Problem(f"{prefix}{field}".rstrip("."), f"{message} {NO_SECRETS}" if field in secret else message)
            for field, message in refusal.problems or [Problem("", refusal.detail)]
        ) from None
