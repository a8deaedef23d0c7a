"""An HTTP client for one base address, with sign-in, redirects, retries and redaction."""

import re
import ssl
from collections.abc import Callable
from dataclasses import replace
from http import HTTPStatus
from urllib.parse import urlsplit

from console.connectors.egress_policy import OffLimits
from console.connectors.http import addresses
from console.connectors.http.auth import Credentials
from console.connectors.http.retry import Limits, RetryPolicy, retry_after
from console.connectors.http.transport import HttpTransport, RawResponse, ReplyTooLarge
from console.connectors.network import describe_failure
from console.flows.errors import RecordError, StepError
from console.flows.host import Control
from console.flows.redaction import DISTINCTIVE, Redactor
from console.flows.web import Call, Doubtful, NothingThere, Reply, resolved

HEADERS = {"User-Agent": "Tickwell", "Accept": "application/json, */*;q=0.5", "Accept-Encoding": "gzip"}
IDEMPOTENT = ("GET", "HEAD", "PUT", "DELETE")
TRANSIENT = (408, 500, 502, 503, 504)
MAX_REDIRECTS = 5
UNKNOWN = "The outcome is unknown: it may have acted on the request, so Tickwell did not send it again."
USED_UP = "The account has used up its allowance of calls. Try again later, or call less often."
ADVICE = {
    300: "More than one thing there matches what was asked for.",
    401: "Check the connection's sign-in.",
    403: "Check what the connection's account is allowed to do.",
    404: "Check the address and the path.",
    405: "Check the method.",
}

_ALLOWANCE = re.compile(r"(?i)request_limit_exceeded|rate.?limit|quota.?exceeded|daily.?limit.?exceeded")


class StatusError(StepError):
    """A reply that is not a success."""

    status: int
    said: str


class _RejectedStatus(StatusError, RecordError): ...


class _DoubtfulStatus(StatusError, Doubtful): ...


class _MissingStatus(StatusError, NothingThere): ...


class Client:
    def __init__(
        self, code: str, base: str, redactor: Redactor, limits: Limits, *, certificate: str = "", name: str = ""
    ) -> None:
        """`name` stands for the server in messages, where its address is a secret."""
        self.code, self.base, self.redactor, self.limits, self.certificate = code, base, redactor, limits, certificate
        self._name, self.title = name, ""  # the title is the connection's own name
        self.credentials: Credentials | None = None
        # Gives credentials from OAuth, which differ from any that it is told were rejected.
        self.tokens: Callable[[Control, Credentials | None], Credentials] | None = None
        self._transport = HttpTransport(base, certificate, limits.largest_reply * 1_000_000)

    @property
    def server(self) -> str:
        """As messages name it."""
        host = self._name or urlsplit(self.base).netloc
        return f"“{self.title}” ({host})" if self.title else host

    def for_address(self, base: str, credentials: Credentials | None) -> "Client":
        client = Client(self.code, base, self.redactor, self.limits, certificate=self.certificate)
        client.title = self.title
        client.sign_in(credentials)
        return client

    def sign_in(self, credentials: Credentials | None) -> None:
        self.credentials = credentials
        if credentials:
            self.redactor.add(credentials.value, credentials.value.removeprefix("Basic ").removeprefix("Bearer "))

    def call(self, call: Call, control: Control) -> Reply:
        reply = self.call_unredacted(call, control)
        if (text := self.redactor.redact(reply.text, shortest=DISTINCTIVE)) == reply.text:
            return reply
        return reply._replace(text=text, redacted=self.redactor.redact_data(reply.json()), had_secrets=True)

    def call_unredacted(self, call: Call, control: Control) -> Reply:
        url = addresses.address_of(call, self.base)
        if not addresses.is_inside(url, self.base):
            if call.link:
                raise self._outside("The link to the next page", url)
            raise RecordError("The path leads outside the connection's address.")
        for _ in range(MAX_REDIRECTS + 1):
            response = self._send_with_retries(call, url, control)
            if response.status < 300:
                return self._reply(call, url, response)
            followed = (303, 307, 308) if call.writes else (301, 302, 303, 307, 308)
            if "location" not in response.headers or response.status not in followed:
                raise self._status_error(call, response)
            following = resolved(url, response.headers["location"])
            inside = addresses.is_inside(following, self.base)
            if call.writes and response.status == 303:  # done, and the result can be read there
                if not inside:
                    return Reply(response.status, url, "", "", {})
                call = replace(call, method="GET", body=b"")
            if not inside:
                raise self._outside(f"A redirect from {self.server}", following)
            url = following
        raise StepError(f"{self.server} redirected the call more than {MAX_REDIRECTS} times.")

    def close(self) -> None:
        self._transport.close()

    def _send_with_retries(self, call: Call, url: str, control: Control) -> RawResponse:
        """The first response that is a success or a redirect."""
        retries = RetryPolicy(self.server, self.limits, control)
        repeatable = call.method in IDEMPOTENT or call.safe_to_repeat
        rejected, perhaps_done = None, False
        while True:
            if self.tokens:
                self.sign_in(self.tokens(control, rejected))
            try:
                response = self._exchange(call, url, control)
            except OSError as error:
                written = self._transport.written
                transient = repeatable if written else not isinstance(error, ssl.SSLCertVerificationError)
                if not (transient and retries.back_off()):
                    raise self._network_error(call, error, written=written, repeatable=repeatable) from None
                perhaps_done |= written
                continue
            if response.status < 400:
                return response
            if response.status == 401 and self.tokens and not rejected:
                rejected = self.credentials
            elif _asks_to_wait(response, repeatable=repeatable):
                retries.wait_while_busy(response.status, response.headers)
            elif response.status in TRANSIENT and repeatable and retries.back_off():
                perhaps_done = True
            elif response.status in (404, 410) and call.method == "DELETE" and perhaps_done:
                return response._replace(status=204, text="")
            else:
                raise self._status_error(call, response, unknown=response.status >= 500 and not repeatable)

    def _exchange(self, call: Call, url: str, control: Control) -> RawResponse:
        given = [*HEADERS.items(), *call.headers.items()]
        if self.credentials and self.credentials.place == "query":
            url = addresses.with_value(url, self.credentials.name, self.credentials.value)
        elif self.credentials:
            given.append((self.credentials.name, self.credentials.value))
        headers = dict({name.lower(): (name, value) for name, value in given}.values())
        if call.writes:
            control.before_write()
        else:
            control.check()
        try:
            return self._transport.exchange(call.method, url, headers, call.body, call.timeout, control)
        except OffLimits:
            message = f"The name of {self.server} leads to a link-local address, which no connection may use."
            raise StepError(message, connection=self.code) from None
        except ReplyTooLarge:
            raise StepError(
                f"The reply from {self.server} is larger than {self.limits.largest_reply:,} MB. Ask for smaller pages, "
                f"or raise the connection's limit.{' It may have acted on the request.' * call.writes}"
            ) from None

    def _reply(self, call: Call, url: str, response: RawResponse) -> Reply:
        if response.text is None and not call.writes:
            raise StepError(f"The reply from {self.server} is not text, or not in the encoding that it states.")
        headers = dict(response.headers.items())
        media_type = headers.get("content-type", "").partition(";")[0].strip().lower()
        return Reply(response.status, url, media_type, response.text or "", headers)

    def _network_error(self, call: Call, error: OSError, *, written: bool, repeatable: bool) -> StepError:
        cause = describe_failure(error, self.server, call.timeout)
        if not written:
            return StepError(cause, connection=self.code)
        return StepError(cause) if repeatable else Doubtful(f"{cause} {UNKNOWN}")

    def _status_error(self, call: Call, response: RawResponse, *, unknown: bool = False) -> StatusError:
        status = response.status
        phrase = next((f" {known.phrase}" for known in HTTPStatus if known == status), "")
        advice = UNKNOWN if unknown else ADVICE.get(status, "Check the address." if status < 400 else "")
        kind = StatusError
        if status == 403 and _ALLOWANCE.search(response.text or ""):
            advice = USED_UP
        elif status in (403, 500):
            kind = _DoubtfulStatus
        elif status in (404, 416):
            kind = _MissingStatus
        elif status == 300 or (400 <= status < 500 and status not in (401, 405, 407, 408)):
            kind = _RejectedStatus
        message = f"{self.server} answered {status}{phrase}. {advice}".strip()
        said = self.redactor.quote(response.text or "")
        error = kind(message, detail=f"{message} It said: {said}" if said else "")
        error.status, error.said, error.connection = status, said, self.code if status == 401 else ""
        return error

    def _outside(self, what: str, url: str) -> StepError:
        message = f"{what} leads outside the connection's address, so Tickwell did not follow it."
        where = self.redactor.quote(url, 200).partition("?")[0]
        return StepError(message, detail=f"{message} It leads to {where}", connection=self.code)


def _asks_to_wait(response: RawResponse, *, repeatable: bool) -> bool:
    if response.status == 403 or (response.status == 503 and repeatable):
        return bool(retry_after(response.headers))
    return response.status == 429
