"""What the types of connection share that post in a chat, at an address that is itself the secret."""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, SecretStr

from console.connectors.base import ConnectionType, Secret
from console.connectors.http import addresses
from console.flows.fields import Kind, setting
from console.flows.messages import MESSENGER, Notification

LINK_TITLE = "Open in Tickwell"


def _address(secret: SecretStr) -> SecretStr:
    return SecretStr(addresses.checked(secret.get_secret_value().strip()))


WebhookUrl = Annotated[Secret, AfterValidator(_address)]


class Webhook(ConnectionType):
    family = MESSENGER
    service: ClassVar[str]  # its name in sentences
    passed: ClassVar[str]  # what Test says
    largest: ClassVar[int]  # bytes in one post
    pause: ClassVar[float] = 1  # seconds between two posts
    advice: ClassVar[dict[int, str]] = {}  # by the status of a refusal

    webhook_url: WebhookUrl = setting(Kind.TEXT, "Webhook address")

    @abstractmethod
    def escape(self, value: str) -> str:
        """The value, written so that it stays text among the service's markup."""

    @abstractmethod
    def payload(self, message: Notification) -> dict[str, Any]:
        """What to post, for a message whose subject and text are escaped."""
