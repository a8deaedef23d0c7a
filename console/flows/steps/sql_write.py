from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, groupby
from typing import Literal

from console.common.validation import Name
from console.common.wording import counted
from console.flows.context import Context
from console.flows.deliveries.effect_log import EffectLog
from console.flows.errors import RecordError, StepError
from console.flows.fields import FIRST_OR_LAST, FieldNames, Kind, OnError, Source, setting
from console.flows.records.batches import Batch, ColumnBatch
from console.flows.records.values import shown
from console.flows.sql.database import RefusedRecord, Write
from console.flows.sql.duplicates import Disposition, Duplicates, IfDuplicate
from console.flows.sql.steps import DatabaseStep
from console.flows.step import Category

Put = Callable[[Batch], list[RefusedRecord]]

_WROTE = "Wrote {records} to a database"
_LATER_FILE = "A later file replaced {records}."
_LINES = {
    Disposition.REPLACED: _LATER_FILE,
    Disposition.OUTDATED: _LATER_FILE,
    Disposition.REPEATED: "Left out {records} that repeated another exactly.",
    Disposition.PASSED_OVER: "Left out {records} that had another's key.",
}


class SqlWrite(DatabaseStep):
    title = "Write to a database"
    summary = "Adds records to a table, or updates the rows that are there. It writes all of them or none."
    icon = "table"
    group = Category.WRITE

    type: Literal["sql_write"]
    source: Source
    table: Name = setting(Kind.TABLE, "Table", "Each field goes to the column of the same name.")
    key: FieldNames = setting(
        Kind.FIELDS, "Key", "A row that matches on these is updated. With no key, every record is added.", default=[]
    )
    if_duplicate: IfDuplicate = setting(
        Kind.CHOICE,
        "If two have one key",
        "Different records with one key in one file or query are bad ones, unless you choose the first or the last.",
        default="fail",
        labels=FIRST_OR_LAST,
    )
    on_error: OnError = None

    @property
    def repeatable(self) -> bool:
        return bool(self.key)

    @property
    def record_key(self) -> Sequence[str]:
        return self.key

    @property
    def target(self) -> str:
        return "" if self.key else f"{super().target} {self.table}"

    def run(self, context: Context) -> None:
        self._check_lone_header(context)
        if not self.key:
            return self._add(context)
        with self.database(context).writing(self.table, self.key, context.control) as write:
            duplicates = self._duplicates(context, write)
            by_file = bool(duplicates and Disposition.REPLACED in duplicates.dispositions)
            written = self._feed(context, write, self._batches(context, write, by_file=by_file), duplicates)
        return context.wrote(written, _WROTE)

    def _check_lone_header(self, context: Context) -> None:
        """A file's only line is taken for its header. If it names no column of the table, it is a record."""
        records = context.source(self.source)
        if records.stated_mark is not None and records.fields and not records.count:
            names = {column.name.casefold() for column in self.database(context).columns(self.table)}
            if names.isdisjoint(map(str.casefold, records.fields)):
                raise StepError(
                    f"The file has one line, which names no column of “{self.table}”. If it has no header, name its "
                    "columns in the step that reads it, under More options."
                )

    def _add(self, context: Context) -> None:
        log = EffectLog.of(context)

        def logged(batch: Batch) -> list[RefusedRecord]:
            refused = write(batch)
            effect.add(log.identities(batch), without={each.position for each in refused})
            return refused

        with log.effect() as effect:
            with self.database(context).writing(self.table, (), effect) as write:
                written = self._feed(context, logged, log.unsent(effect, self._batches(context, write)))
            context.wrote(written, _WROTE)

    def dry_run(self, context: Context) -> None:
        database = self.database(context)
        if self.table not in database.tables():  # a step that Try passed over may make it
            context.skip(f"Try writes nothing, and found no table “{self.table}” to check the records against.")
            return
        write = database.checking(self.table, self.key)
        fitting = self._feed(context, write, context.batches(self.source), self._duplicates(context, write))
        context.result.count = fitting  # later steps go the way that they would in a run
        context.skip(f"Try writes nothing. {counted(fitting)} would fit the table's columns.")

    def _duplicates(self, context: Context, write: Write) -> Duplicates | None:
        return Duplicates(context, self.source, write, self.if_duplicate) if self.key else None

    def _batches(self, context: Context, write: Write, *, by_file: bool = False) -> Iterator[Batch]:
        """As `Context.batches`, but a batch counts as progress when it has been written, and not when it is read.

        Only tables with the same columns are joined, or a column that one lacks would pass for empty in its key.
        They go `by_file` if files share a key, since a statement may leave out all but the last record with it.
        """

        def kind(batch: Batch) -> object:
            return isinstance(batch, ColumnBatch) and list(batch.fields), by_file and list(batch.origins.files[:1])

        records = context.source(self.source)
        batches = chain.from_iterable(write.ahead(alike) for _, alike in groupby(records.batches(), kind))
        for batch in context.progress.through(batches, records.count):
            context.control.check()
            yield batch

    def _feed(self, context: Context, put: Put, batches: Iterable[Batch], duplicates: Duplicates | None = None) -> int:
        taken = start = 0
        for batch in batches:
            dispositions = duplicates.dispositions[start : start + len(batch)] if duplicates else b""
            first, start = start, start + len(batch)
            if duplicates and any(dispositions):
                for index, disposition in enumerate(dispositions):
                    if disposition == Disposition.CONFLICTS:
                        context.reject(batch, index, self._conflict(batch, index, duplicates.conflicts[first + index]))
                for disposition, line in _LINES.items():
                    context.say_count(dispositions.count(disposition), line)
                batch = batch.where([disposition <= Disposition.REPLACED for disposition in dispositions])
                dispositions = bytes(disposition for disposition in dispositions if disposition <= Disposition.REPLACED)
            refused = put(batch)
            for position, cause, detail in refused:
                context.reject(batch, position, RecordError(cause, detail=detail))
            replaced = {index for index, each in enumerate(dispositions) if each} if any(dispositions) else set()
            taken += len(batch) - len(replaced.union(each.position for each in refused))
        return taken

    def _conflict(self, batch: Batch, index: int, other: str) -> RecordError:
        one = batch.slice(index, index + 1)
        values = ", ".join(shown(one.named(field)[0]) for field in self.key)
        advice = "To keep the first or the last, choose that under “If two have one key” (if_duplicate)."
        return RecordError(
            f"{other} has the same key, and other values. {advice}",
            detail=f"{other} has the same key, {values}, and other values. {advice}",
        )
