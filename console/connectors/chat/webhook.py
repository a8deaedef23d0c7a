"""What the types of connection share that post in a chat, at an address that is itself the secret."""

from abc import abstractmethod
from contextlib import closing
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import AfterValidator, SecretStr

from console.connectors.base import ConnectionType, Secret, Tested
from console.connectors.http import addresses
from console.connectors.http.retry import AT_ONCE, Limits
from console.flows.messages import MESSENGER, Notification

if TYPE_CHECKING:
    from console.connectors.chat.driver import Chat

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

    webhook_url: WebhookUrl

    @abstractmethod
    def escape(self, value: str) -> str:
        """The value, written so that it stays text among the service's markup."""

    @abstractmethod
    def payload(self, message: Notification) -> dict[str, Any]:
        """What to post, for a message whose subject and text are escaped."""

    def open(self, *, testing: bool = False) -> "closing[Chat]":
        from console.connectors.chat.driver import Chat

        return closing(Chat(self, AT_ONCE if testing else Limits()))

    def test(self) -> Tested:
        with self.open(testing=True) as chat:
            chat.send(Notification(f"This is a test of the connection “{self.name}” in Tickwell."))
        return Tested(self.passed)
