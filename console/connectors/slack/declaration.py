import html
from typing import Any, Literal
from urllib.parse import quote

from console.connectors.chat.webhook import LINK_TITLE, Webhook, WebhookUrl
from console.flows.fields import Kind, setting
from console.flows.messages import Notification


class Slack(Webhook):
    label = "Slack"
    summary = "Posts messages in a Slack channel."
    icon = "hash"
    passed = "Slack posted a test message in the webhook's channel."
    service = "Slack"
    largest = 40_000  # it drops whatever follows that many characters
    advice = {
        403: "The webhook is no longer valid, or may not post in its channel.",
        404: "The webhook or its channel no longer exists. Make a new webhook.",
        410: "The channel has been archived.",
    }

    type: Literal["slack"] = "slack"
    webhook_url: WebhookUrl = setting(
        Kind.TEXT,
        "Webhook address",
        "In your Slack app's settings, add one under Incoming Webhooks. Test posts a message there.",
        examples=["https://hooks.slack.com/services/…"],
    )

    def escape(self, value: str) -> str:
        return html.escape(value, quote=False)

    def payload(self, message: Notification) -> dict[str, Any]:
        link = message.link and f"<{self.escape(quote(message.link, '%/:?&=#[]'))}|{LINK_TITLE}>"
        lines = [message.subject and f"*{message.subject}*", message.text, link]
        return {"text": "\n".join(filter(None, lines)), "unfurl_links": False, "unfurl_media": False}
