from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from console.common.errors import Problem
from console.common.validation import Code
from console.flows.context import Context
from console.flows.errors import RecordError, StepError
from console.flows.fields import ON_ERROR, FieldGroup, Kind, OnError, Source, setting
from console.flows.formats.registry import ENDINGS, format_to_write, name_fault
from console.flows.messages import MESSENGER, Attachment, Messenger, Notification
from console.flows.records.batches import Objects
from console.flows.records.schemas import Schema, Schemas
from console.flows.records.values import as_text
from console.flows.step import Category, Step
from console.flows.templates import Template

MAX_ATTACHMENT_BYTES = 25_000_000


def _listed(value: Any) -> Any:
    return ", ".join(map(as_text, value)) if type(value) is list else value


Recipients = Annotated[Template, BeforeValidator(_listed)]


class Attach(FieldGroup):
    source: Source
    name: Template = setting(Kind.TEMPLATE, "File name", f"Ends in {ENDINGS}.")

    def file(self, context: Context) -> Attachment:
        name = self.name.text(context).strip()
        format = format_to_write(name)
        options = format.write_options.of({"file_name": name})
        content = bytearray()
        for chunk in format.write(context.batches(self.source), context.source(self.source).fields, options):
            content += chunk
            if len(content) > MAX_ATTACHMENT_BYTES:
                limit = MAX_ATTACHMENT_BYTES // 10**6
                raise StepError(f"The attachment is larger than {limit} MB. Write the records to a file instead.")
        return Attachment(name, format.media_type, bytes(content))


class Notify(Step):
    title = "Send a message"
    summary = "Posts in Slack or Teams, or sends an email, to which records can be attached as a file."
    icon = "send"
    group = Category.WRITE

    type: Literal["notify"]
    connection: Code = setting(Kind.CONNECTION, "Send by", "A connection to Slack, Teams or email.", types=[MESSENGER])
    to: Recipients = setting(Kind.TEMPLATE, "To", "For email. Put commas between addresses.", default=Template(""))
    subject: Template = setting(Kind.TEMPLATE, "Subject", "In Slack and Teams, a heading.", default=Template(""))
    text: Template = setting(Kind.TEMPLATE, "Text", "The message.", default=Template(""))
    attach: Attach | None = setting(Kind.GROUP, "Attachment", "For email: records, as a file.", default=None)
    on_error: OnError = setting(
        Kind.CHOICE,
        "If a recipient is refused",
        "For email. The others get it either way. Then fail the run, or set that recipient aside and go on.",
        default=None,
        labels=ON_ERROR,
    )

    def problems(self) -> Iterator[Problem]:
        if not (self.text or self.subject):
            yield Problem("text", "This is required.")
        if self.attach and (fault := name_fault(self.attach.name.source)):
            yield Problem("attach.name", fault)

    def rejected_schema(self, earlier: Schemas) -> Schema:
        return Schema.of(["recipient", "cause"])

    def dry_run(self, context: Context) -> None:
        messenger: Messenger = context.connect(self.connection)
        messenger.check_recipients(self._recipients(context))
        text = "\n".join(filter(None, [self.subject.text(context), self.text.text(context)]))
        context.skip("Try sends nothing.")
        context.say(detail=f"It would say:\n{text}")

    def run(self, context: Context) -> None:
        messenger: Messenger = context.connect(self.connection)
        message = Notification(
            self.text.text(context, messenger.escape),
            subject=self.subject.text(context),
            to=self._recipients(context),
            attachments=[self.attach.file(context)] if self.attach else [],
            escaped=True,
        )
        context.trace({"to": message.to[0], "subject": message.subject, "text": message.text})
        sent = messenger.send(message, context.control)
        context.wrote(1, "Sent {count} message{s}")
        if sent.missed and not self.sets_aside:
            advice = "Correct the address, or choose set aside under “If a recipient is refused” (on_error)."
            raise StepError(f"{sent.summary}. {advice}", detail=f"{sent.detail}. {advice}")
        context.say(f"{sent.summary}.", detail=sent.detail and f"{sent.detail}.")
        missed = Objects({"recipient": recipient} for recipient in sent.missed)
        for index, cause in enumerate(sent.missed.values()):
            context.reject(missed, index, RecordError("The email did not reach this recipient.", detail=cause))

    def _recipients(self, context: Context) -> list[str]:
        return ["".join(as_text(_listed(value)) for value, _ in self.to.pieces(context))]
