import re
from typing import Annotated, Literal

from pydantic import AfterValidator, StringConstraints

from console.connectors.base import ConnectionType
from console.connectors.http.addresses import checked
from console.connectors.http.grants import Key
from console.connectors.network import Certificate
from console.flows.errors import StepError
from console.flows.fields import Kind, setting
from console.flows.storage.base import STORAGE
from console.flows.storage.paths import inside

Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=900)]


def _bucket(text: str) -> str:
    name = text.removeprefix("s3://").rstrip("/")
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{1,254}", name, re.ASCII):
        raise ValueError("Give only the bucket's name, such as acme-exchange. A folder in it goes under Prefix.")
    return name


def _prefix(text: str) -> str:
    if "://" in text:
        raise ValueError("Give only the folder, such as finance/outbox: what follows the bucket's name in an address.")
    try:
        return inside(text.lstrip("/"))
    except StepError as error:
        raise ValueError(error.message) from None


def _region(text: str) -> str:
    if text and not re.fullmatch(r"[A-Za-z0-9]([A-Za-z0-9-]{0,60}[A-Za-z0-9])?", text):
        raise ValueError("Give the region's code, such as eu-west-1.")
    return text


def _endpoint(url: str) -> str:
    if "?" in url or "#" in url:
        raise ValueError("End the address before its ? or #.")
    return url and checked(url).rstrip("/")


def _access_key(text: str) -> str:
    if not re.fullmatch(r"[!-~]+", text):
        raise ValueError("Give the access key ID, which has no spaces or accents.")
    return text


class S3(ConnectionType):
    label = "S3"
    summary = "Reads and writes files in a bucket of Amazon S3, or of a service that works like it."
    icon = "server"
    family = STORAGE

    type: Literal["s3"] = "s3"
    bucket: Annotated[Text, AfterValidator(_bucket)] = setting(Kind.TEXT, "Bucket", examples=["acme-exchange"])
    prefix: Annotated[Text, AfterValidator(_prefix)] = setting(
        Kind.TEXT,
        "Prefix",
        "A folder in the bucket. Steps can reach nothing outside it. If empty, the whole bucket.",
        default="",
        examples=["finance/outbox"],
    )
    region: Annotated[Text, AfterValidator(_region)] = setting(
        Kind.TEXT, "Region", "If empty, us-east-1.", default="", examples=["eu-west-1"]
    )
    endpoint_url: Annotated[Text, AfterValidator(_endpoint)] = setting(
        Kind.TEXT,
        "Endpoint",
        "Only for a service other than Amazon's.",
        default="",
        examples=["https://storage.example.com"],
        address=True,
    )
    access_key: Annotated[Text, AfterValidator(_access_key)] = setting(Kind.TEXT, "Access key ID")
    secret_key: Key = setting(Kind.TEXT, "Secret access key")
    timeout: int = setting(
        Kind.NUMBER, "Timeout", "Seconds for each request, of up to 8 MB.", default=120, ge=1, le=600, advanced=True
    )
    certificate: Certificate = ""
