"""An HTTP client for one base address, with sign-in, redirects, retries and redaction."""

import re
import ssl
from collections.abc import Callable
from contextlib import nullcontext
from http import HTTPStatus
from queue import Empty, SimpleQueue
from urllib.parse import urlsplit

from console.connectors.egress_policy import OffLimits
from console.connectors.http import addresses
from console.connectors.http.auth import Credentials
from console.connectors.http.pace import Pace
from console.connectors.http.retry import Limits, RetryPolicy, retry_after
from console.connectors.http.transport import HttpTransport, RawResponse, ReplyTooLarge
from console.connectors.network import NO_CERTIFICATES, Tls, describe_failure, refuses_certificate
from console.flows.errors import RecordError, StepError, UnknownOutcome
from console.flows.host import Control
from console.flows.records.files import CHUNK, File
from console.flows.redaction import DISTINCTIVE, Redactor
from console.flows.web import (
    Call,
    Doubtful,
    NothingThere,
    Reply,
    Unanswered,
    Unavailable,
    Unsettled,
    WriteState,
    resolved,
)

HEADERS = {"User-Agent": "Tickwell", "Accept": "application/json, */*;q=0.5", "Accept-Encoding": "gzip"}
IDEMPOTENT = ("GET", "HEAD", "PUT", "DELETE")
TRANSIENT = (408, 500, 502, 503, 504)
MAX_REDIRECTS = 5
MAX_SECRET = 20_000
UNKNOWN = "The outcome is unknown: it may have acted on the request, so Tickwell did not send it again."
UNSETTLED = "It may have acted on the request, so Tickwell will send it again only under the same idempotency key."
USED_UP = "The account has used up its allowance of calls. Try again later, or call less often."
ADVICE = {
    300: "More than one thing there matches what was asked for.",
    401: "Check the connection's sign-in.",
    403: "Check what the connection's account is allowed to do.",
    404: "Check the address and the path.",
    405: "Check the method.",
}

_ALLOWANCE = re.compile(r"(?i)request_limit_exceeded|rate.?limit|quota.?exceeded|daily.?limit.?exceeded")
_IN_PROGRESS = re.compile(r"(?i)in.?(progress|flight)|outstanding|(being|still|currently) process|key.?in.?use")
_CLASH = re.compile(r"(?i)exists|duplicate|unique")


class StatusError(StepError):
    """A reply that is not a success."""

    status: int
    said: str


class _RejectedStatus(StatusError, RecordError): ...


class _DoubtfulStatus(StatusError, Doubtful): ...


class _UnavailableStatus(StatusError, Unavailable): ...


class _CrashStatus(StatusError, Unavailable, Doubtful):
    """A 500, which one record can cause."""


class _MissingStatus(StatusError, NothingThere): ...


class Client:
    """Threads may share one."""

    def __init__(
        self, code: str, base: str, redactor: Redactor, limits: Limits, *, tls: Tls = NO_CERTIFICATES, name: str = ""
    ) -> None:
        """`name` stands for the server in messages, where its address is a secret."""
        self.code, self.base, self.redactor, self.limits, self.tls = code, base, redactor, limits, tls
        self._name, self.title = name, ""  # the title is the connection's own name
        self.credentials: Credentials | None = None
        # Gives credentials from OAuth, which differ from any that it is told were rejected.
        self.tokens: Callable[[Control, Credentials | None], Credentials] | None = None
        self.pace: Pace | None = None
        self.idempotency_header = ""
        self._idle: SimpleQueue[HttpTransport] = SimpleQueue()

    @property
    def server(self) -> str:
        """As messages name it."""
        host = self._name or urlsplit(self.base).netloc
        return f"“{self.title}” ({host})" if self.title else host

    def for_address(self, base: str, credentials: Credentials | None) -> "Client":
        client = Client(self.code, base, self.redactor, self.limits, tls=self.tls)
        client.title = self.title
        client.sign_in(credentials)
        return client

    def sign_in(self, credentials: Credentials | None) -> None:
        self.credentials = credentials
        if credentials:
            self.redactor.add(credentials.value, credentials.value.removeprefix("Basic ").removeprefix("Bearer "))

    def call(self, call: Call, control: Control) -> Reply:
        reply = self.call_unredacted(call, control)
        if reply.file:
            self._require_no_secret(reply.file)
        if (text := self.redactor.redact(reply.text, shortest=DISTINCTIVE)) == reply.text:
            return reply
        return reply._replace(text=text, redacted=self.redactor.redact_data(reply.json()), had_secrets=True)

    def call_unredacted(self, call: Call, control: Control) -> Reply:
        url = addresses.address_of(call, self.base)
        if not addresses.is_inside(url, self.base):
            if call.link:
                raise self._outside("The link to the next page", url)
            raise RecordError("The path leads outside the connection's address.")
        delivery = call.delivery or WriteState()
        try:
            return self._follow(call, url, delivery, control)
        except StepError as error:
            if _is_safe(call) or not delivery.may_have_arrived or isinstance(error, UnknownOutcome):
                raise
            raise _unknown(error, is_keyed=self._is_keyed(call)) from None

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get().close()

    def _require_no_secret(self, file: File) -> None:
        """A file can't be redacted without being spoilt."""
        for start in range(0, file.size, CHUNK):
            text = file.name + file.part(start, CHUNK + MAX_SECRET).decode(errors="replace")
            if self.redactor.redact(text, shortest=DISTINCTIVE) != text:
                raise StepError(f"The file from {self.server} holds one of the connection's secrets, and is not kept.")

    def _is_keyed(self, call: Call) -> bool:
        return bool(self.idempotency_header and call.delivery and call.delivery.key)

    def _follow(self, call: Call, url: str, delivery: WriteState, control: Control) -> Reply:
        for _ in range(MAX_REDIRECTS + 1):
            response = self._send_with_retries(call, url, delivery, control)
            if response.status < 300:
                return self._reply(call, url, response)
            if call.writes and response.status == 303:
                return self._see_other(call, url, response, control)
            followed = (307, 308) if call.writes else (301, 302, 303, 307, 308)
            if "location" not in response.headers or response.status not in followed:
                raise self._status_error(response)
            url = resolved(url, response.headers["location"])
            if not addresses.is_inside(url, self.base):
                raise self._outside(f"A redirect from {self.server}", url)
        raise StepError(f"{self.server} redirected the call more than {MAX_REDIRECTS} times.")

    def _see_other(self, call: Call, url: str, response: RawResponse, control: Control) -> Reply:
        """The write is done, and its result can be read elsewhere."""
        link = resolved(url, response.headers["location"]) if "location" in response.headers else ""
        if not addresses.is_inside(link, self.base):
            return Reply(response.status, url, "", "", {})
        try:
            return self.call_unredacted(call._replace(method="GET", body=b"", link=link, delivery=None), control)
        except StepError as error:
            if _is_safe(call):
                raise
            named = error.within("The request arrived, but its result could not be read")
            raise Unanswered(named.message, detail=named.detail, connection=named.connection) from None

    def _send_with_retries(self, call: Call, url: str, delivery: WriteState, control: Control) -> RawResponse:
        """The first response that is a success or a redirect."""
        retries = RetryPolicy(self.server, self.limits, control)
        is_keyed = self._is_keyed(call)
        repeatable = is_keyed or _is_safe(call)
        rejected = None
        while True:
            in_doubt = delivery.may_have_arrived
            try:
                with self.pace.turn(control) if self.pace else nullcontext():
                    credentials = self.tokens(control, rejected) if self.tokens else self.credentials
                    response = self._exchange(call, url, credentials, delivery, control)
            except OSError as error:
                cause = describe_failure(error, self.server, call.timeout)
                if isinstance(error, ssl.SSLCertVerificationError) or refuses_certificate(error):
                    delivery.may_have_arrived = in_doubt
                    raise StepError(cause, connection=self.code) from None
                if (repeatable or not delivery.may_have_arrived) and retries.back_off():
                    continue
                raise Unavailable(cause, connection="" if delivery.may_have_arrived else self.code) from None
            status = response.status
            if status in (301, 307, 308) or 400 <= status < 500:  # the service did not act on this try
                delivery.may_have_arrived = in_doubt
            if status < 400:
                return response
            if status == 401 and self.tokens and not rejected:
                rejected = credentials
            elif status == 409 and is_keyed and _is_in_progress(response, in_doubt=in_doubt):
                delivery.may_have_arrived = True
                control.sleep(retries.seconds_to_wait(status, response.headers))
            elif _asks_to_wait(response, repeatable=repeatable):
                seconds = retries.seconds_to_wait(status, response.headers)
                self.pace.pause(seconds, control) if self.pace else control.sleep(seconds)
            elif status in (404, 410) and call.method == "DELETE" and in_doubt:
                return response._replace(status=204, text="")
            elif not (status in TRANSIENT and repeatable and retries.back_off()):
                raise self._status_error(response)

    def _exchange(
        self, call: Call, url: str, credentials: Credentials | None, delivery: WriteState, control: Control
    ) -> RawResponse:
        if call.writes:
            control.before_write()
        else:
            control.check()
        given = [*HEADERS.items(), *call.headers.items()]
        if self.idempotency_header and delivery.key:
            given.append((self.idempotency_header, delivery.key))
        if credentials and credentials.place == "query":
            url = addresses.with_value(url, credentials.name, credentials.value)
        elif credentials:
            given.append((credentials.name, credentials.value))
        headers = dict({name.lower(): (name, value) for name, value in given}.values())
        try:
            transport = self._idle.get_nowait()
        except Empty:
            transport = HttpTransport(self.base, self.tls, self.limits.largest_reply * 1_000_000)
        try:
            return transport.exchange(call, url, headers, control)
        except OffLimits:
            message = f"The name of {self.server} leads to a link-local address, which no connection may use."
            raise StepError(message, connection=self.code) from None
        except ReplyTooLarge as limit:
            if call.download:
                raise StepError(f"The file from {self.server} is larger than {limit.args[0] // 10**6:,} MB.") from None
            raise StepError(
                f"The reply from {self.server} is larger than {self.limits.largest_reply:,} MB. Ask for smaller pages, "
                "or raise the connection's limit."
            ) from None
        finally:
            delivery.may_have_arrived |= transport.written
            self._idle.put(transport)

    def _reply(self, call: Call, url: str, response: RawResponse) -> Reply:
        if response.text is None and not call.writes:
            raise StepError(f"The reply from {self.server} is not text, or not in the encoding that it states.")
        media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
        return Reply(response.status, url, media_type, response.text or "", response.headers, file=response.file)

    def _status_error(self, response: RawResponse) -> StatusError:
        status = response.status
        phrase = next((f" {known.phrase}" for known in HTTPStatus if known == status), "")
        advice = ADVICE.get(status, "Check the address." if status < 400 else "")
        kind = StatusError
        if status == 403 and _ALLOWANCE.search(response.text or ""):
            advice = USED_UP
        elif status == 403:
            kind = _DoubtfulStatus
        elif status == 408 or status >= 500:
            kind = _CrashStatus if status == 500 else _UnavailableStatus
        elif status in (404, 416):
            kind = _MissingStatus
        elif status == 300 or (400 <= status < 500 and status not in (401, 405, 407)):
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


def _is_safe(call: Call) -> bool:
    return call.method in IDEMPOTENT or call.safe_to_repeat


def _unknown(error: StepError, *, is_keyed: bool) -> UnknownOutcome:
    """A refusal of a second try says nothing of the first, and a third would be refused too, so a person decides."""
    is_down = isinstance(error, Unavailable)
    kind = Unanswered if is_down or isinstance(error, RecordError) else UnknownOutcome
    if is_keyed and (is_down or kind is UnknownOutcome):
        kind = Unsettled
    said = UNSETTLED if kind is Unsettled else UNKNOWN
    message = f"{error.message} {said}"
    return kind(message, detail=error.detail.replace(error.message, message, 1), connection=error.connection)


def _is_in_progress(response: RawResponse, *, in_doubt: bool) -> bool:
    """Whether a 409 means that the service is still at work on an earlier try, and not that the record clashes."""
    text = response.text or ""
    return bool(
        "retry-after" in response.headers or _IN_PROGRESS.search(text) or (in_doubt and not _CLASH.search(text))
    )


def _asks_to_wait(response: RawResponse, *, repeatable: bool) -> bool:
    if response.status == 403 or (response.status == 503 and repeatable):
        return bool(retry_after(response.headers))
    return response.status == 429
