"""The driver of an HTTP connection."""

from contextlib import closing

from console.common import exactjson
from console.connectors.base import Tested
from console.connectors.http.client import Client, StatusError
from console.connectors.http.declaration import HttpConnection
from console.connectors.http.grants import Grant
from console.connectors.http.pace import Bookings, Pace
from console.connectors.http.retry import NO_RETRIES, Limits
from console.connectors.http.tokens import TokenSource
from console.connectors.keys import first_certificate
from console.connectors.sharing import SharedValue, name_of
from console.flows.errors import StepError
from console.flows.host import Control
from console.flows.messages import UNATTENDED, Messenger, Notification, Sent
from console.flows.web import JSON, NOT_JSON, Call


class HttpDriver(Client, Messenger):
    def __init__(self, settings: HttpConnection, *, testing: bool = False) -> None:
        limits = NO_RETRIES if testing else Limits(longest_wait=settings.longest_wait)
        limits = limits._replace(largest_reply=settings.largest_reply)
        super().__init__(settings.code, settings.base_url, settings.redactor(), limits, tls=settings.tls)
        self.title, self.idempotency_header = settings.name, settings.idempotency_header
        if not testing:
            name = name_of("pace", settings.code, settings.base_url, settings.calls_per_minute)
            self.pace = Pace(SharedValue(settings.shared, name, Bookings), settings.calls_per_minute)
        if isinstance(settings.auth, Grant):
            self.tokens = TokenSource(settings.auth, self, settings.shared, fresh=testing)
        else:
            self.sign_in(settings.auth.credentials())

    def send(self, message: Notification, control: Control = UNATTENDED) -> Sent:
        if message.attachments:
            raise StepError("Only email can carry an attachment.")
        body = exactjson.encode({"subject": message.subject, "text": message.text, "link": message.link})
        self.call(Call("POST", headers={"Content-Type": JSON}, body=body, timeout=30), control)
        return Sent(f"Sent a message to {self.server}")

    def describe(self, path: str) -> str:
        """What a GET finds. Many services have nothing at their bare address, which is no fault."""
        signed_in = "Got a token. " if self.tokens else ""
        try:
            reply = self.call(Call(path=path, timeout=20), UNATTENDED)
        except StatusError as error:
            if path or error.status not in (400, 404, 405):
                raise
            return (
                f"{signed_in}{self.server} answers, but has nothing to read at this very address ({error.status}). "
                "To be sure that it accepts the sign-in, give a path to test with."
            )
        if reply.json() is not NOT_JSON:
            return f"{signed_in}{self.server} accepted the call, and answered with JSON."
        found = "a web page" if reply.media_type == "text/html" else "text" if reply.text else "nothing"
        return f"{signed_in}{self.server} accepted the call, and answered with {found}, not JSON."


def connect(settings: HttpConnection) -> closing[HttpDriver]:
    return closing(HttpDriver(settings))


def test(settings: HttpConnection) -> Tested:
    with closing(HttpDriver(settings, testing=True)) as service:
        found = service.describe(settings.test_path)
    if chain := settings.client_certificate:
        found += f" The client certificate is valid until {first_certificate(chain).not_valid_after_utc:%Y-%m-%d}."
    return Tested(found)
