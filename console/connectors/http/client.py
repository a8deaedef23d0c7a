"""Calls to one address: signing in, redirects, trying again, and saying what went wrong."""

import re
import ssl
from collections.abc import Callable
from dataclasses import replace
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

import msgspec

from console.common import exactjson
from console.connectors.egress_policy import OffLimits
from console.connectors.http import addresses
from console.connectors.http.auth import Credentials
from console.connectors.http.retry import Limits, RetryPolicy, retry_after
from console.connectors.http.transport import Oversized, RawResponse, Wire
from console.connectors.network import trouble
from console.flows.errors import RecordError, StepError
from console.flows.host import Control
from console.flows.redaction import DISTINCTIVE, Redactor
from console.flows.web import NOT_JSON, Call, Doubtful, NothingThere, Reply, resolved

HEADERS = {"User-Agent": "Tickwell", "Accept": "application/json, */*;q=0.5", "Accept-Encoding": "gzip"}
IDEMPOTENT = ("GET", "HEAD", "PUT", "DELETE")
PASSING = (408, 500, 502, 503, 504)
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
        self.server = name or urlsplit(base).netloc
        self.proof: Credentials | None = None
        self.tokens: Callable[[Control, Credentials | None], Credentials] | None = (
            None  # gives one, other than the rejected one
        )
        self._wire = Wire(base, certificate, limits.largest_reply * 1_000_000)

    def beside(self, base: str, proof: Credentials | None) -> "Client":
        client = Client(self.code, base, self.redactor, self.limits, certificate=self.certificate)
        client.sign_in(proof)
        return client

    def sign_in(self, proof: Credentials | None) -> None:
        self.proof = proof
        if proof:
            self.redactor.add(proof.value, proof.value.removeprefix("Basic ").removeprefix("Bearer "))

    def call(self, call: Call, control: Control) -> Reply:
        reply = self.call_verbatim(call, control)
        if (text := self.redactor.redact(reply.text, shortest=DISTINCTIVE)) == reply.text:
            return reply
        return reply._replace(text=text, data=self.redactor.redact_data(reply.data), had_secrets=True)

    def call_verbatim(self, call: Call, control: Control) -> Reply:
        url = addresses.address_of(call, self.base)
        if not addresses.is_inside(url, self.base):
            if call.link:
                raise self._outside("The link to the next page", url)
            raise RecordError("The path leads outside the connection's address.")
        for _ in range(MAX_REDIRECTS + 1):
            answer = self._persist(call, url, control)
            if answer.status < 300:
                return self._reply(call, url, answer)
            followed = (303, 307, 308) if call.writes else (301, 302, 303, 307, 308)
            if "location" not in answer.headers or answer.status not in followed:
                raise self._status(call, answer)
            following = resolved(url, answer.headers["location"])
            inside = addresses.is_inside(following, self.base)
            if call.writes and answer.status == 303:  # done, and the result can be read there
                if not inside:
                    return Reply(answer.status, url, "", "", NOT_JSON, {})
                call = replace(call, method="GET", body=b"")
            if not inside:
                raise self._outside(f"A redirect from {self.server}", following)
            url = following
        raise StepError(f"{self.server} redirected the call more than {MAX_REDIRECTS} times.")

    def close(self) -> None:
        self._wire.close()

    def _persist(self, call: Call, url: str, control: Control) -> RawResponse:
        """The first answer that is a success or a redirect."""
        patience = RetryPolicy(self.server, self.limits, control)
        repeatable = call.method in IDEMPOTENT or call.safe_to_repeat
        rejected, perhaps_done = None, False
        while True:
            if self.tokens:
                self.sign_in(self.tokens(control, rejected))
            try:
                answer = self._exchange(call, url, control)
            except OSError as error:
                written = self._wire.written
                passing = repeatable if written else not isinstance(error, ssl.SSLCertVerificationError)
                if not (passing and patience.after_failure()):
                    raise self._broken(call, error, written=written, repeatable=repeatable) from None
                perhaps_done |= written
                continue
            if answer.status < 400:
                return answer
            if answer.status == 401 and self.tokens and not rejected:
                rejected = self.proof
            elif _asks_to_wait(answer, repeatable=repeatable):
                patience.as_told(answer.status, answer.headers)
            elif answer.status in PASSING and repeatable and patience.after_failure():
                perhaps_done = True
            elif answer.status in (404, 410) and call.method == "DELETE" and perhaps_done:
                return answer._replace(status=204, text="")
            else:
                raise self._status(call, answer, unknown=answer.status >= 500 and not repeatable)

    def _exchange(self, call: Call, url: str, control: Control) -> RawResponse:
        given = [*HEADERS.items(), *call.headers.items()]
        if self.proof and self.proof.place == "query":
            url = addresses.with_value(url, self.proof.name, self.proof.value)
        elif self.proof:
            given.append((self.proof.name, self.proof.value))
        headers = dict({name.lower(): (name, value) for name, value in given}.values())
        if call.writes:
            control.before_write()
        else:
            control.check()
        try:
            return self._wire.exchange(call.method, url, headers, call.body, call.timeout, control)
        except OffLimits:
            message = f"The name of {self.server} leads to a link-local address, which no connection may use."
            raise StepError(message, connection=self.code) from None
        except Oversized:
            raise StepError(
                f"The reply from {self.server} is larger than {self.limits.largest_reply:,} MB. Ask for smaller pages, "
                f"or raise the connection's limit.{' It may have acted on the request.' * call.writes}"
            ) from None

    def _reply(self, call: Call, url: str, answer: RawResponse) -> Reply:
        if answer.text is None and not call.writes:
            raise StepError(f"The reply from {self.server} is not text, or not in the encoding that it states.")
        headers = dict(answer.headers.items())
        media_type = headers.get("content-type", "").partition(";")[0].strip().lower()
        return Reply(answer.status, url, media_type, answer.text or "", _json(answer.text or ""), headers)

    def _broken(self, call: Call, error: OSError, *, written: bool, repeatable: bool) -> StepError:
        cause = trouble(error, self.server, call.timeout)
        if not written:
            return StepError(cause, connection=self.code)
        return StepError(cause) if repeatable else Doubtful(f"{cause} {UNKNOWN}")

    def _status(self, call: Call, answer: RawResponse, *, unknown: bool = False) -> StatusError:
        status = answer.status
        phrase = next((f" {known.phrase}" for known in HTTPStatus if known == status), "")
        advice = UNKNOWN if unknown else ADVICE.get(status, "Check the address." if status < 400 else "")
        kind = StatusError
        if status == 403 and _ALLOWANCE.search(answer.text or ""):
            advice = USED_UP
        elif status in (403, 500):
            kind = _DoubtfulStatus
        elif status in (404, 416):
            kind = _MissingStatus
        elif status == 300 or (400 <= status < 500 and status not in (401, 405, 407, 408)):
            kind = _RejectedStatus
        message = f"{self.server} answered {status}{phrase}. {advice}".strip()
        said = self.redactor.quote(answer.text or "")
        error = kind(message, detail=f"{message} It said: {said}" if said else "")
        error.status, error.said, error.connection = status, said, self.code if status == 401 else ""
        return error

    def _outside(self, what: str, url: str) -> StepError:
        message = f"{what} leads outside the connection's address, so Tickwell did not follow it."
        where = self.redactor.quote(url, 200).partition("?")[0]
        return StepError(message, detail=f"{message} It leads to {where}", connection=self.code)


def _asks_to_wait(answer: RawResponse, *, repeatable: bool) -> bool:
    if answer.status == 403 or (answer.status == 503 and repeatable):
        return bool(retry_after(answer.headers))
    return answer.status == 429


def _json(text: str) -> Any:
    try:
        return exactjson.decode(text)
    except (msgspec.DecodeError, RecursionError, ArithmeticError):
        return NOT_JSON
