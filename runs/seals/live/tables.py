"""Tables: their columns, who may use them, and by a digest each row that they have ever had."""

from collections.abc import Iterator

from console.audit_reading import names
from console.tables import revisions, store
from runs.seals.live.replay import GrantedReplay, Values


class TableReplay(GrantedReplay):
    noun = "table"
    actions = ["table.add", "table.change", "table.delete", "user.delete"]
    fields = ["name", "columns", "key", "granted_to", "revision", "rows", "digest"]

    def live(self) -> Iterator[tuple[str, Values]]:
        for table in store.with_revisions().prefetch_related("granted_users").order_by("id"):
            yield table.code, table.audited() | {"digest": revisions.digest_of(table)}

    def title(self, target: str) -> str:
        return super().title(self.directory.target(names.TABLE, target))
