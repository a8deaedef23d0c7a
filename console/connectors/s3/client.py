"""Calls S3. botocore builds, signs and parses, and Tickwell's own transport sends, under the egress policy."""

import errno
import ssl
from io import BytesIO
from typing import Any

from botocore.awsrequest import AWSPreparedRequest, AWSResponse
from botocore.config import Config
from botocore.configprovider import ConfigValueStore, ConstantProvider
from botocore.exceptions import BotoCoreError, ClientError
from botocore.loaders import Loader
from botocore.parsers import ResponseParserError
from botocore.session import Session
from urllib3 import HTTPResponse

from console.connectors.egress_policy import OffLimits
from console.connectors.http.transport import HttpTransport
from console.connectors.network import Tls, describe_failure
from console.connectors.s3.declaration import S3
from console.connectors.waiting import back_off
from console.flows.messages import UNATTENDED
from console.flows.web import Call

DEFAULT_REGION = "us-east-1"
RETRY_DELAYS = (0.2, 1, 3)
MAX_REPLY = 64 << 20

_NOT_S3 = "the server did not answer as S3 does. Check the endpoint"
_NOT_DONE = ("SlowDown", "ServiceUnavailable", "RequestTimeout", "ConditionalRequestConflict", "TooManyRequests")
_WRONG_REGION = "The bucket is in another region. Check the region."
_FAULTS = {
    "NoSuchBucket": "There is no such bucket. Check its name and region.",
    "InvalidAccessKeyId": "The access key ID is not known there.",
    "SignatureDoesNotMatch": "The secret access key does not go with the access key ID.",
    "RequestTimeTooSkewed": "This machine's clock is too far from the server's.",
    "AuthorizationHeaderMalformed": _WRONG_REGION,
    "IllegalLocationConstraintException": _WRONG_REGION,
    "PermanentRedirect": _WRONG_REGION,
}

_models = Loader([Loader.BUILTIN_DATA_PATH], include_default_search_paths=False)


class PreconditionFailed(OSError):
    """The object is not as the request's If-Match or If-None-Match demanded."""


class _Temporary(OSError):
    """Its errno is ECONNRESET if the server may have acted."""


class _SealedSession(Session):  # type: ignore[misc]
    """Takes no setting from the environment, a profile or a file. Given keys, botocore looks for no others."""

    full_config: dict[str, Any] = {"profiles": {}}

    def __init__(self) -> None:
        super().__init__()
        defaults = {name: ConstantProvider(default) for name, (_, _, default, _) in self.SESSION_VARIABLES.items()}
        self.register_component("config_store", ConfigValueStore(defaults))
        self.register_component("data_loader", _models)


class S3Client:
    def __init__(self, settings: S3) -> None:
        self._settings = settings
        self._client = _SealedSession().create_client(
            "s3",
            region_name=settings.region or DEFAULT_REGION,
            endpoint_url=settings.endpoint_url or None,
            aws_access_key_id=settings.access_key,
            aws_secret_access_key=settings.secret_key.get_secret_value(),
            config=Config(
                signature_version="s3v4",
                retries={"total_max_attempts": 1},  # it would repeat a write whose reply was lost
                proxies={},
                ignore_configured_endpoint_urls=True,
                # Many services lack the newer checksums, and all take Content-MD5.
                request_checksum_calculation="when_required",
                response_checksum_validation="when_required",
            ),
        )
        self._client.meta.events.register("before-send.s3", self._send)
        self._transport = HttpTransport(self._client.meta.endpoint_url, Tls(settings.certificate), MAX_REPLY)

    def close(self) -> None:
        self._transport.close()

    def call(self, operation: str, *, repeatable: bool = True, **arguments: Any) -> dict[str, Any]:
        """Raises OSError as a file system would, or the connection's fault."""
        delays = iter(RETRY_DELAYS)
        while True:
            try:
                return self._call_once(operation, arguments)
            except _Temporary as error:
                if (error.errno and not repeatable) or not back_off(delays, UNATTENDED):
                    raise

    def _call_once(self, operation: str, arguments: dict[str, Any]) -> dict[str, Any]:
        try:
            return dict(getattr(self._client, operation)(Bucket=self._settings.bucket, **arguments))
        except ClientError as error:
            raise self._refusal(error.response, has_body=operation != "head_object") from None
        except OffLimits as error:
            raise self._settings.fault(str(error)) from None
        except ResponseParserError:
            raise _Temporary(errno.ECONNRESET, _NOT_S3) from None
        except BotoCoreError as error:
            raise OSError(None, self._settings.redactor().quote(str(error), 200)) from None

    def _refusal(self, reply: dict[str, Any], *, has_body: bool) -> Exception:
        status, said = reply["ResponseMetadata"]["HTTPStatusCode"], reply.get("Error", {})
        if (code := said.get("Code", "")) in _FAULTS:
            return self._settings.fault(f"Connection “{self._settings.name}” was refused. {_FAULTS[code]}")
        is_foreign = has_body and (not code or code.isdigit())  # S3 names each error
        if status == 404 and not is_foreign:
            return FileNotFoundError(errno.ENOENT, "")
        if status == 412:
            return PreconditionFailed(None, "it has changed")
        if code == "InvalidObjectState":
            return OSError(None, "it is in cold storage, and must be restored first")
        if status == 403 and not is_foreign:
            return PermissionError(errno.EACCES, "")
        cause = f"the server said {self._settings.redactor().quote(code or str(status), 100)}"
        cause = f"{_NOT_S3}. Its status was {status}" if is_foreign else cause
        if code in _NOT_DONE:
            return _Temporary(None, cause)
        return _Temporary(errno.ECONNRESET, cause) if status >= 500 and status != 501 else OSError(None, cause)

    def _send(self, request: AWSPreparedRequest, **_: Any) -> AWSResponse:
        body = request.body.read() if hasattr(request.body, "read") else request.body or b""
        call = Call(
            request.method, body=body.encode() if isinstance(body, str) else body, timeout=self._settings.timeout
        )
        headers = {
            name: value.decode() if isinstance(value, bytes) else value
            for name, value in request.headers.items()
            if name.lower() not in ("content-length", "expect")
        }
        content = BytesIO()
        try:
            with self._transport.stream(call, request.url, headers, UNATTENDED) as reply:
                for chunk in reply.iter_stream():
                    content.write(chunk)
                    if content.tell() > MAX_REPLY:
                        raise self._settings.fault(f"Connection “{self._settings.name}” failed: {_NOT_S3}.")
        except OSError as error:
            cause = describe_failure(error, "the server", self._settings.timeout)
            if isinstance(error, ssl.SSLCertVerificationError):
                raise OSError(None, cause) from None
            raise _Temporary(errno.ECONNRESET if self._transport.written else None, cause) from None
        content.seek(0)
        answered = {name.decode(): value.decode("latin-1") for name, value in reply.headers}
        return AWSResponse(request.url, reply.status, answered, HTTPResponse(content, preload_content=False))
