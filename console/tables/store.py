"""Finding and locking tables, and reading their rows at any revision."""

from collections.abc import Iterator, Sequence

from django.db.models import Q, QuerySet
from django.utils.text import slugify

from console.accounts.models import User
from console.common.errors import Forbidden, existing
from console.db.optimistic_locking import MISSING, Snapshot
from console.fields import numbered_if_taken
from console.flows.errors import StepError
from console.flows.records.batches import ColumnBatch as Columns
from console.flows.tables import reading
from console.tables.models import Row, Table, TableRevision

ROWS_AT_ONCE = 5000
MAX_SEARCH_WORDS = 10


def with_revisions() -> QuerySet[Table]:
    return Table.objects.select_related("revision")


def named(code: str, user: User) -> Table:
    """Only someone who may use a table may see or change its rows."""
    table = existing(with_revisions().filter(code=code).first(), f"There is no table with the code “{code}”.")
    if not table.is_granted(user):
        raise Forbidden(f"{user} may not use the table “{table.name}”. An administrator can grant it.")
    return table


def lock(code: str) -> None:
    """Read the table after this, since a join would be made before the wait for the lock."""
    Table.objects.select_for_update().filter(code=code).exists()


def free_code(name: str) -> str:
    stem = slugify(name).replace("-", "_")[:56] or "table"  # a name may have no Latin letter
    return numbered_if_taken(stem, TableRevision.objects.all())


def snapshot(table: Table) -> Snapshot:
    return Snapshot(table.audited(), table.code, ["table.add", "table.change"]) if table.pk else MISSING


def revision_numbered(table: Table, number: int | None) -> TableRevision:
    """With no number, the latest."""
    if number is None:
        return table.revision
    return existing(table.revisions.filter(number=number).first(), f"“{table.name}” has no revision {number}.")


def current(table: Table) -> QuerySet[Row]:
    """For making the next revision. To show rows, use `rows_at`, which can't change between two queries."""
    return Row.objects.filter(table=table.pk, until=None)


def rows_at(table_id: int, number: int) -> QuerySet[Row]:
    return Row.objects.filter(Q(until=None) | Q(until__gt=number), table=table_id, since__lte=number)


def holding(search: str, field: str = "words") -> Q:
    """Matches the rows that hold each word, in any column and any letter case."""
    words = search.replace("\x00", " ").casefold().split()[:MAX_SEARCH_WORDS]
    return Q(*((f"{field}__contains", word[:200]) for word in words))


def for_reading(table: Table, revision: TableRevision | None = None) -> reading.RevisionFacts:
    at = revision or table.revision
    return reading.RevisionFacts(table.pk, table.code, table.name, at.number, at.row_count, at.layout)


class StoredTables:
    """The `TableSource` of runs, of Try and of exports. Whoever hands it out has checked the grants."""

    def table(self, code: str) -> reading.RevisionFacts:
        if not (table := with_revisions().filter(code=code).first()):
            raise StepError(f"There is no longer a table with the code “{code}”.")
        return for_reading(table)

    def table_rows(self, revision: reading.RevisionFacts, after: int | None) -> Sequence[tuple[int, str]]:
        rows = rows_at(revision.table_id, revision.number).order_by("position")
        beyond = rows if after is None else rows.filter(position__gt=after)
        return list(beyond.values_list("position", "content")[:ROWS_AT_ONCE])


def batches(table: Table, revision: TableRevision | None = None) -> Iterator[Columns]:
    return reading.OpenTable(StoredTables(), for_reading(table, revision)).batches()
