import re
from typing import Any, Literal

from console.connectors.chat.webhook import LINK_TITLE, Webhook, WebhookUrl
from console.flows.fields import Kind, setting
from console.flows.messages import Notification


class Teams(Webhook):
    label = "Microsoft Teams"
    summary = "Posts messages in a Teams channel or chat."
    icon = "message-square"
    passed = "The workflow accepted a test message. If it does not appear in Teams, see the workflow's run history."
    service = "Teams"
    largest = 26_000  # of 28 KB, which includes what the workflow adds
    pause = 0.25
    advice = {
        400: "Check that the workflow is turned on, and starts with “When a Teams webhook request is received”.",
        401: "Copy the workflow's whole address again, and check that anyone may trigger it.",
        403: "Copy the workflow's whole address again, and check that anyone may trigger it.",
        404: "The workflow no longer exists. Make a new one.",
    }

    type: Literal["teams"] = "teams"
    webhook_url: WebhookUrl = setting(
        Kind.TEXT,
        "Webhook address",
        "In Teams, open the channel's Workflows and add one that posts when a webhook request is received. "
        "Test posts a message there.",
    )

    def escape(self, value: str) -> str:
        """Teams has no sure way to escape Markdown, so all text goes into TextRuns, in which it reads none."""
        return value

    def payload(self, message: Notification) -> dict[str, Any]:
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
