"""The driver of every `Webhook`. It posts a long message in parts."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from urllib.parse import unquote

from console.common import exactjson
from console.connectors.base import Tested
from console.connectors.chat.webhook import Webhook
from console.connectors.http import addresses
from console.connectors.http.client import Client, StatusError
from console.connectors.http.retry import NO_RETRIES, Limits
from console.flows.errors import StepError
from console.flows.host import Control
from console.flows.messages import LONGEST_SUBJECT, UNATTENDED, Messenger, Notification, Sent
from console.flows.redaction import DISTINCTIVE, Redactor
from console.flows.web import JSON, Call

MAX_PARTS = 100


class WebhookDriver(Messenger):
    def __init__(self, webhook: Webhook, limits: Limits) -> None:
        self.webhook, self.name, self.largest = webhook, webhook.service, webhook.largest
        url = webhook.webhook_url.get_secret_value()
        target = addresses.target(url)
        pieces = [unquote(piece) for piece in re.split("[/?&=]", target) if len(piece) >= DISTINCTIVE]
        self.client = Client(webhook.code, url, Redactor([url, target.lstrip("/"), *pieces]), limits, name=self.name)

    def escape(self, value: str) -> str:
        return self.webhook.escape(value)

    def send(self, message: Notification, control: Control = UNATTENDED) -> Sent:
        if message.attachments:
            raise StepError(f"{self.name} takes no attachments. Send the file by email.")
        if not (message.text.strip() or message.subject.strip()):
            raise StepError("The message is empty.")
        text = self.escape(message.overflow) + (message.text if message.escaped else self.escape(message.text))
        subject = self.escape(" ".join(message.subject.split())[:LONGEST_SUBJECT])
        parts = list(self._parts(replace(message, text=text, subject=subject)))
        for position, part in enumerate(parts):
            if position:
                control.sleep(self.webhook.pause)
            self._post(part, control)
        split = f", in {len(parts)} parts" * (len(parts) > 1)
        return Sent(f"Sent a message to {self.name}{split}")

    def close(self) -> None:
        self.client.close()

    def _parts(self, message: Notification) -> Iterator[Notification]:
        for _ in range(MAX_PARTS):
            if len(message.text) < self.largest and len(self._body(message)) <= self.largest:
                yield message
                return
            end = self._longest_start(message)
            yield replace(message, text=message.text[:end])
            message = replace(message, text=message.text[end:], subject="")
        raise StepError(
            f"The message needs more than {MAX_PARTS} posts in {self.name}, so none was sent. "
            "Shorten it, or send the records as a file by email."
        )

    def _longest_start(self, message: Notification) -> int:
        """How much of the text fits into one post, ending with a line or a word if it can."""
        text = message.text[: self.largest]

        def size(length: int) -> int:
            return len(self._body(replace(message, text=text[:length])))

        most = bisect_right(range(1, len(text) + 1), self.largest, key=size)
        return next((at + 1 for gap in "\n ;" if (at := text.rfind(gap, most // 2, most)) >= 0), most)

    def _body(self, message: Notification) -> bytes:
        return exactjson.encode(self.webhook.payload(message))

    def _post(self, message: Notification, control: Control) -> None:
        try:
            call = Call("POST", headers={"Content-Type": JSON}, body=self._body(message), timeout=30)
            self.client.call(call, control)
        except StatusError as error:
            if error.status not in self.webhook.advice:
                raise
            cause = f"{self.name} refused the message ({error.status}). {self.webhook.advice[error.status]}"
            detail = f"{cause} It said: {error.said}" if error.said else ""
            raise StepError(cause, detail=detail, connection=self.client.code) from None


def connect(settings: Webhook) -> closing[WebhookDriver]:
    return closing(WebhookDriver(settings, Limits()))


def test(settings: Webhook) -> Tested:
    with closing(WebhookDriver(settings, NO_RETRIES)) as chat:
        chat.send(Notification(f"This is a test of the connection “{settings.name}” in Tickwell."))
    return Tested(settings.passed)
