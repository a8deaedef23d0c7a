from contextlib import closing
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

from pydantic import AfterValidator, Field, SecretStr

from console.connections.base import ConnectionType, Secret, Tested
from console.connections.web import addresses
from console.connections.web.patience import AT_ONCE, Limits
from console.flows.messages import Message

if TYPE_CHECKING:
    from console.connections.web.chat import Chat


def _address(secret: SecretStr) -> SecretStr:
    return SecretStr(addresses.checked(secret.get_secret_value().strip()))


WebhookUrl = Annotated[Secret, AfterValidator(_address)]


class Webhook(ConnectionType):
    passed: ClassVar[str]

    webhook_url: WebhookUrl

    def open(self, *, testing: bool = False) -> "closing[Chat]":
        from console.connections.web import chat

        driver: type[Chat] = chat.Slack if self.type == "slack" else chat.Teams
        return closing(driver(self.code, self.webhook_url.get_secret_value(), AT_ONCE if testing else Limits()))

    def test(self) -> Tested:
        with self.open(testing=True) as chat:
            chat.send(Message(f"This is a test of the connection “{self.name}” in Tickwell."))
        return Tested(self.passed)


class Slack(Webhook):
    label = "Slack"
    summary = "Posts messages in a Slack channel."
    icon = "hash"
    passed = "Slack posted a test message in the webhook's channel."

    type: Literal["slack"] = "slack"
    webhook_url: WebhookUrl = Field(
        title="Webhook address",
        description="In your Slack app's settings, add one under Incoming Webhooks. Test posts a message there.",
        examples=["https://hooks.slack.com/services/…"],
    )


class Teams(Webhook):
    label = "Microsoft Teams"
    summary = "Posts messages in a Teams channel or chat."
    icon = "message-square"
    passed = "The workflow accepted a test message. If it does not appear in Teams, see the workflow's run history."

    type: Literal["teams"] = "teams"
    webhook_url: WebhookUrl = Field(
        title="Webhook address",
        description="In Teams, open the channel's Workflows and add one that posts when a webhook request is received. "
        "Test posts a message there.",
    )
