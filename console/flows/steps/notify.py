from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, WrapSerializer, model_validator

from console.common.errors import Problem
from console.common.validation import Code
from console.common.wording import counted
from console.flows.context import Context
from console.flows.deliveries.effect import Effect
from console.flows.deliveries.effect_log import EffectLog
from console.flows.errors import RecordError, StepError
from console.flows.expressions.limits import check_size
from console.flows.fields import ON_ERROR, FieldGroup, Kind, OnError, SourceId, one_or_more, setting
from console.flows.formats.registry import ENDINGS
from console.flows.formats.workbook.options import Sheets, with_source
from console.flows.message_tables import MessageTable
from console.flows.messages import MESSENGER, Attachment, Messenger, Notification, Sent, address, entries
from console.flows.records.batches import Objects
from console.flows.records.files import File
from console.flows.records.schemas import Schema, Schemas
from console.flows.records.values import Record, as_text
from console.flows.step import Category, Step
from console.flows.storage.file_maker import FileMaker, file_problems
from console.flows.templates import Escape, FileOf, Template

MAX_ATTACHMENT_BYTES = 25_000_000  # of all together
MAX_ATTACHMENTS = 20
MAX_LINES = 1_000


def _listed(value: Any) -> Any:
    return ", ".join(map(as_text, value)) if type(value) is list else value


def _mailbox(entry: str) -> str:
    try:
        return address(entry).addr_spec.lower()
    except ValueError:  # which is for the connection to refuse
        return entry


Recipients = Annotated[Template, BeforeValidator(_listed)]


class Attach(FieldGroup):
    source: SourceId | None = setting(
        Kind.SOURCE, "Records", "The earlier step whose records to use.", default=None, alias="from"
    )
    file: FileOf | None = setting(
        Kind.FILE, "Or the file of", "An earlier step that made or downloaded one.", default=None, labels={"": "None"}
    )
    name: Template = setting(
        Kind.TEMPLATE, "File name", f"Ends in {ENDINGS}. A step's file has a name already.", default=Template("")
    )

    sheets: Sheets = []

    _source_of_sheets = model_validator(mode="before")(with_source)

    def problems(self) -> Iterator[Problem]:
        if self.file:
            if self.source or self.name:
                yield Problem("file", "A step's file is attached as it is. Clear the records and the name.")
        elif not (self.source and self.name):
            yield Problem("name" if self.source else "from", "This is required.")
        else:
            yield from file_problems("name", self.name.source, vars(self))

    def made(self, context: Context) -> File | None:
        """None if the step whose file it is had no records, and skipped it."""
        if self.file:
            return self.file.file(context)
        return FileMaker(context, self.name.text(context), vars(self)).file(context.source(self.source or ""))


def _alone_if_one(attachments: list[Attach], dump: Callable[[Any], Any]) -> Any:
    return dump(attachments)[0] if len(attachments) == 1 else dump(attachments)


Attachments = Annotated[
    list[Attach], BeforeValidator(one_or_more), WrapSerializer(_alone_if_one), Field(max_length=MAX_ATTACHMENTS)
]


class Notify(Step):
    title = "Send a message"
    summary = "Posts in Slack or Teams, or sends an email, with records as lines, as a table or in attached files."
    icon = "send"
    group = Category.WRITE
    row_from = "lines_from"

    type: Literal["notify"]
    connection: Code = setting(Kind.CONNECTION, "Send by", "A connection to Slack, Teams or email.", types=[MESSENGER])
    to: Recipients = setting(Kind.TEMPLATE, "To", "For email. Put commas between addresses.", default=Template(""))
    subject: Template = setting(Kind.TEMPLATE, "Subject", "In Slack and Teams, a heading.", default=Template(""))
    text: Template = setting(Kind.TEMPLATE, "Text", "The message.", default=Template(""))
    table: SourceId | None = setting(
        Kind.SOURCE, "Table", "Records to show below the text.", default=None, labels={"": "None"}
    )
    lines_from: SourceId | None = setting(
        Kind.SOURCE, "A line for each record of", "They follow the text.", default=None, labels={"": "None"}
    )
    line: Template = setting(Kind.TEMPLATE, "Line", "What it says for a record.", default=Template(""), per_record=True)
    attach: Attachments = setting(
        Kind.LIST, "Attachments", "For email: records as files, or the files that earlier steps made.", default=[]
    )
    on_error: OnError = setting(
        Kind.CHOICE,
        "If a recipient is refused",
        "For email. The others get it either way. Then fail the run, or set that recipient aside and go on.",
        default=None,
        labels=ON_ERROR,
    )

    def problems(self) -> Iterator[Problem]:
        if not (self.text or self.subject or self.line):
            yield Problem("text", "This is required.")
        if bool(self.line) != bool(self.lines_from):
            yield Problem("lines_from" if self.line else "line", "This is required.")
        for position, attach in enumerate(self.attach):
            at = f"attach.{position}" if self.attach[1:] else "attach"
            yield from (Problem(f"{at}.{field}", message) for field, message in attach.problems())

    @classmethod
    def emphasis(cls, data: Mapping[str, Any]) -> Mapping[str, bool]:
        return {} if data.get("lines_from") else {"line": False}

    def rejected_schema(self, earlier: Schemas) -> Schema:
        return Schema.of(["recipient", "cause"])

    def dry_run(self, context: Context) -> None:
        messenger: Messenger = context.connect(self.connection)
        messenger.check_recipients(self._recipients(context))
        table, names = self._table(context), ", ".join(each.name for each in self._attachments(context))
        parts = [self.subject.text(context), self._text(context), table.text() if table else ""]
        text = "\n".join(filter(None, [*parts, names and f"Attached: {names}"]))
        context.result.preview = ()
        context.skip("Try sends nothing.")
        context.say(detail=f"It would say:\n{text}")

    def run(self, context: Context) -> None:
        messenger: Messenger = context.connect(self.connection)
        text, table = self._text(context, messenger.escape), self._table(context)
        if table and not messenger.shows_tables:
            text = f"{text}\n\n{messenger.escape(table.text())}".lstrip("\n")
        message = Notification(
            text,
            subject=self.subject.text(context),
            to=self._recipients(context),
            attachments=self._attachments(context),
            table=table,
            escaped=True,
        )
        context.trace({"to": message.to[0], "subject": message.subject, "text": message.text})
        recipients = {_mailbox(entry): entry for entry in entries(message.to)}
        results: list[Sent] = []

        def send(effect: Effect, waiting: Sequence[str]) -> Sequence[Record]:
            to = [recipients[each] for each in waiting] if len(waiting) < len(recipients) else message.to
            results.append(messenger.send(replace(message, to=to), effect))
            missed = () if self.sets_aside else set(map(_mailbox, results[0].missed))
            effect.without = [position for position, each in enumerate(waiting) if each in missed]
            return ()

        EffectLog.of(context).once_for(list(recipients) or [""], send)
        for sent in results:
            self._report(context, sent)

    def _report(self, context: Context, sent: Sent) -> None:
        context.wrote(1, "Sent {count} message{s}")
        if sent.missed and not self.sets_aside:
            advice = "Correct the address, or choose set aside under “If a recipient is refused” (on_error)."
            raise StepError(f"{sent.summary}. {advice}", detail=f"{sent.detail}. {advice}")
        context.say(f"{sent.summary}.", detail=sent.detail and f"{sent.detail}.")
        missed = Objects({"recipient": recipient} for recipient in sent.missed)
        for index, cause in enumerate(sent.missed.values()):
            context.reject(missed, index, RecordError("The email did not reach this recipient.", detail=cause))

    def _text(self, context: Context, escape: Escape | None = None) -> str:
        text = self.text.text(context, escape)
        if not self.lines_from:
            return text
        lines = list(islice(self._lines(context, escape), MAX_LINES))
        if more := context.source(self.lines_from).count - len(lines):
            lines.append(f"Not shown: {counted(more, 'more record')}.")
            context.say(f"There are too many lines for a message. {lines[-1]} Attach the records to send them all.")
        check_size(sum(map(len, lines)))
        return "\n".join(filter(None, [text.rstrip("\n"), *lines]))

    def _lines(self, context: Context, escape: Escape | None) -> Iterator[str]:
        for batch in context.batches(self.lines_from or ""):
            for index in range(len(batch)):
                try:
                    yield self.line.text(context.having(batch.slice(index, index + 1)), escape).rstrip("\n")
                except StepError as error:
                    raise error.as_step_error().within(batch.place(index)) from None

    def _table(self, context: Context) -> MessageTable | None:
        table = MessageTable.of(context.source(self.table)) if self.table else None
        if table and table.rows and table.note:
            context.say(f"The table is too large for a message. {table.note} Attach the records to send them all.")
        return table

    def _attachments(self, context: Context) -> list[Attachment]:
        files = [file for attach in self.attach if (file := attach.made(context))]
        if sum(file.size for file in files) > MAX_ATTACHMENT_BYTES:
            limit = MAX_ATTACHMENT_BYTES // 10**6
            raise StepError(f"What is attached is larger than {limit} MB. Write the records to a file instead.")
        return [Attachment(file.name, file.media_type, b"".join(file.chunks())) for file in files]

    def _recipients(self, context: Context) -> list[str]:
        return ["".join(as_text(_listed(value)) for value, _ in self.to.pieces(context))]
