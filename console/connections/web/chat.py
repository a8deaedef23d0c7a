"""The drivers of Slack and Teams, which take messages at an address that is itself the secret."""

import html
import re
from abc import abstractmethod
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar
from urllib.parse import quote, unquote

from console import exactjson
from console.connections.echoes import DISTINCTIVE, Echoes
from console.connections.web import addresses
from console.connections.web.client import Client, Status
from console.connections.web.patience import Limits
from console.flows.errors import StepError
from console.flows.host import Control
from console.flows.messages import UNATTENDED, Message, Messenger, Sent
from console.flows.web import JSON, Call

MOST_PARTS = 10
LONGEST_SUBJECT = 250
CUT_SHORT = "\n… The rest is left out, because the message is too long."
LINK_TITLE = "Open in Tickwell"


class Chat(Messenger):
    name: ClassVar[str]
    largest: ClassVar[int]  # bytes in one post
    pause: ClassVar[float]  # seconds between two posts
    advice: ClassVar[dict[int, str]]

    def __init__(self, code: str, url: str, limits: Limits) -> None:
        target = addresses.target(url)
        pieces = [unquote(piece) for piece in re.split("[/?&=]", target) if len(piece) >= DISTINCTIVE]
        self.client = Client(code, url, Echoes([url, target.lstrip("/"), *pieces]), limits, name=self.name)

    @abstractmethod
    def payload(self, message: Message) -> dict[str, Any]: ...

    def send(self, message: Message, control: Control = UNATTENDED) -> Sent:
        if message.attachments:
            raise StepError(f"{self.name} takes no attachments. Send the file by email.")
        if not (message.text.strip() or message.subject.strip()):
            raise StepError("The message is empty.")
        text = message.text if message.escaped else self.escape(message.text)
        subject = self.escape(" ".join(message.subject.split())[:LONGEST_SUBJECT])
        parts = list(self._parts(replace(message, text=text, subject=subject)))
        for position, part in enumerate(parts):
            if position:
                control.sleep(self.pause)
            self._post(part, control)
        split = f", in {len(parts)} parts" * (len(parts) > 1)
        cut = ", without its end, because it is too long" * parts[-1].text.endswith(CUT_SHORT)
        return Sent(f"Sent a message to {self.name}{split}{cut}")

    def close(self) -> None:
        self.client.close()

    def _parts(self, message: Message) -> Iterator[Message]:
        for left in reversed(range(MOST_PARTS)):
            if len(message.text) < self.largest and len(self._body(message)) <= self.largest:
                yield message
                return
            end = self._longest_start(message)
            yield replace(message, text=message.text[:end] + ("" if left else CUT_SHORT))
            message = replace(message, text=message.text[end:], subject="")

    def _longest_start(self, message: Message) -> int:
        """How much of the text fits into one post, ending with a line or a word if it can."""
        text = message.text[: self.largest]

        def size(length: int) -> int:
            return len(self._body(replace(message, text=text[:length] + CUT_SHORT)))

        most = bisect_right(range(1, len(text) + 1), self.largest, key=size)
        return next((at + 1 for gap in "\n ;" if (at := text.rfind(gap, most // 2, most)) >= 0), most)

    def _body(self, message: Message) -> bytes:
        return exactjson.encode(self.payload(message))

    def _post(self, message: Message, control: Control) -> None:
        try:
            self.client.call(
                Call("POST", headers={"Content-Type": JSON}, body=self._body(message), timeout=30), control
            )
        except Status as error:
            if error.status not in self.advice:
                raise
            cause = f"{self.name} refused the message ({error.status}). {self.advice[error.status]}"
            detail = f"{cause} It said: {error.said}" if error.said else ""
            raise StepError(cause, detail=detail, connection=self.client.code) from None


class Slack(Chat):
    name = "Slack"
    largest = 40_000  # it drops whatever follows that many characters
    pause = 1
    advice = {
        403: "The webhook is no longer valid, or may not post in its channel.",
        404: "The webhook or its channel no longer exists. Make a new webhook.",
        410: "The channel has been archived.",
    }

    def escape(self, value: str) -> str:
        return html.escape(value, quote=False)

    def payload(self, message: Message) -> dict[str, Any]:
        link = message.link and f"<{self.escape(quote(message.link, '%/:?&=#[]'))}|{LINK_TITLE}>"
        lines = [message.subject and f"*{message.subject}*", message.text, link]
        return {"text": "\n".join(filter(None, lines)), "unfurl_links": False, "unfurl_media": False}


class Teams(Chat):
    """Teams has no sure way to escape Markdown, so all text goes into TextRuns, in which it reads none."""

    name = "Teams"
    largest = 26_000  # of 28 KB, which includes what the workflow adds
    pause = 0.25
    advice = {
        400: "Check that the workflow is turned on, and starts with “When a Teams webhook request is received”.",
        401: "Copy the workflow's whole address again, and check that anyone may trigger it.",
        403: "Copy the workflow's whole address again, and check that anyone may trigger it.",
        404: "The workflow no longer exists. Make a new one.",
    }

    def payload(self, message: Message) -> dict[str, Any]:
        body = [_line(message.subject, "none", weight="bolder", size="medium")] if message.subject else []
        for paragraph in re.split(r"\n\s*\n", message.text):
            lines = filter(str.strip, paragraph.splitlines())
            body += [_line(line, "none" if position else "default") for position, line in enumerate(lines)]
        card = {
            "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
            "type": "AdaptiveCard",
            "version": "1.2",
            "body": body,
            "actions": [{"type": "Action.OpenUrl", "title": LINK_TITLE, "url": message.link}] if message.link else [],
        }
        attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": None, "content": card}
        return {"type": "message", "attachments": [attachment]}


def _line(text: str, spacing: str, **style: str) -> dict[str, Any]:
    text = text.replace("{{", "{\u2060{")  # even a TextRun evaluates {{DATE(…)}}
    return {"type": "RichTextBlock", "spacing": spacing, "inlines": [{"type": "TextRun", "text": text, **style}]}
