"""Connections: where each leads, on every runtime, and who may use it."""

from collections.abc import Iterator

from console.audit.restores import RESTORE
from console.audit_reading import names
from console.connections.models import Connection, RuntimeSettings
from console.connections.runtime_settings import SHARED
from runs.seals.live.replay import UNKNOWN, GrantedReplay, TrailEvent, Values


class ConnectionReplay(GrantedReplay):
    noun = "connection"
    actions = ["connection.add", "connection.change", "connection.delete", "user.delete", "runtime.delete", RESTORE]

    def follow(self, event: TrailEvent) -> None:
        if event.action == "runtime.delete":
            self.forget_where(runtime=event.target)
        elif event.action == RESTORE:
            self._forget_sample_paths()
        else:
            super().follow(event)
            if event.action == "connection.delete":
                self.forget_where(code=event.target)

    def live(self) -> Iterator[tuple[str, Values]]:
        for connection in Connection.objects.prefetch_related("granted_users").order_by("id"):
            yield str(connection), connection.document()
        for own in RuntimeSettings.objects.select_related("connection", "runtime").order_by("id"):
            yield str(own), {"code": own.connection.code, **own.settings}

    def compares(self, target: str, name: str) -> bool:
        """What all runtimes share is compared once, with the connection itself."""
        return " on " not in target or name not in SHARED

    def title(self, target: str) -> str:
        return super().title(self.directory.target(names.CONNECTION, target))

    def _forget_sample_paths(self) -> None:
        """A restore points the sample's connections at the new home folder."""
        for target, connection in self.expected.items():
            if target.startswith("sample_"):
                connection.values |= {name: UNKNOWN for name in ("path", "url") if name in connection.values}
