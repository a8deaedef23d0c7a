"""What `write_file`, `pack` and `save_file` share: each makes one file, and stores it or leaves it for later steps."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated

from console.common.errors import Problem
from console.common.validation import Code
from console.flows.context import Context
from console.flows.deliveries.effect_log import EffectLog
from console.flows.errors import StepError
from console.flows.expressions.watermarks import OWN_NAMES
from console.flows.fields import Kind, setting
from console.flows.host import Control
from console.flows.records.files import File
from console.flows.records.values import Record
from console.flows.step import Category, Step, Takes
from console.flows.storage.base import STORAGE, IfExists, Storage
from console.flows.storage.fields import path_problems
from console.flows.storage.paths import as_name, inside
from console.flows.templates import Template

Destination = Annotated[
    Code | None,
    setting(
        Kind.CONNECTION,
        "Connection",
        "Where the file is stored. Later steps can pack, send or attach it either way.",
        types=[STORAGE],
        labels={"": "None: keep it for a later step"},
    ),
]
IfTaken = Annotated[
    IfExists,
    setting(
        Kind.CHOICE,
        "If the file exists",
        "With a name that never changes it does from the second run on, unless someone collects it.",
        labels={
            "fail": "Fail the run",
            "replace": "Replace the file",
            "keep_both": "Keep both, and number the new one",
        },
    ),
]


class GivesFile(Step):
    group = Category.WRITE
    offers = ("path", "file")

    if TYPE_CHECKING:  # each step declares them, in the order of its own form
        connection: str | None
        path: Template
        pgp: str | None
        if_exists: IfExists

    @property
    def writes(self) -> bool:
        return bool(self.connection)

    @property
    def repeatable(self) -> bool:
        return not self.connection or self.if_exists == "replace"

    def problems(self) -> Iterator[Problem]:
        yield from path_problems(path=self.path)

    def make_again(self, context: Context) -> None:
        """Offers the file without storing it, for a later step that has already delivered some of its records."""
        self.dry_run(context)

    def _path(self, context: Context) -> str:
        if not (path := inside(self.path.text(context, as_name))):
            raise StepError("The file's name is empty.")
        return path

    def _keep(self, context: Context, file: File) -> None:
        """Offers it to later steps. It is all that happens in Try, or with no connection."""
        context.offer(path=self._path(context), file=file)
        if not self.connection:
            self._say(context, f"Made “{self._path(context)}”, for later steps.")
        elif context.limit:
            context.skip("Try writes and sends nothing.")
            context.say(detail=f"It would write “{self._path(context)}”.")

    def _store(self, context: Context, file: File, control: Control, count: int, summary: str) -> Sequence[Record]:
        """`control` is the delivery log's effect, if there is one. Returns what that log keeps."""
        assert self.connection
        storage: Storage = context.connect(self.connection)
        path = storage.write(
            self._path(context), file.chunks(), context.control, if_exists=self.if_exists, publishing=control
        )
        context.wrote(count, summary)
        is_numbered = self.if_exists == "keep_both" and path != self._path(context)
        self._say(context, f"Wrote “{path}”{', as the name was taken' * is_numbered}.")
        return [{"path": path, "count": count}]

    def _note_stored(self, context: Context, stored: Sequence[Record]) -> None:
        for file in stored:
            context.offer(path=file["path"])
            context.result.count = file["count"]

    def _say(self, context: Context, sentence: str) -> None:
        if all(used[0] in OWN_NAMES for used in self.path.uses):
            context.say(sentence)
        else:
            context.say(detail=sentence)


class GivesWholeFile(GivesFile):
    """Its file is made of other files, so no record can be left out of it. It is stored whole, or not again."""

    @property
    def takes(self) -> Takes:
        return "all" if self.connection and self.if_exists == "replace" else "together"

    def _store_whole(self, context: Context, file: File, count: int, summary: str) -> None:
        store = partial(self._store, context, file, count=count, summary=summary)
        self._note_stored(context, store(context.control) if self.repeatable else EffectLog.of(context).once(store))
