from contextlib import contextmanager
from typing import Literal

import pytest
from pydantic import ConfigDict, SecretStr

from console.common.validation import Document
from console.connectors import base
from console.connectors.base import ConnectionType, Host, Secret
from console.connectors.registry import all_types
from console.flows.fields import Kind, setting


class Anonymous(Document):
    model_config = ConfigDict(title="No sign-in")
    kind: Literal["none"] = "none"


class ByKey(Document):
    model_config = ConfigDict(title="A key")
    kind: Literal["key"] = "key"
    place: Literal["header", "query"] = setting(Kind.CHOICE, "Sent in", default="header", alias="in")
    value: Secret = setting(Kind.TEXT, "Key")


class Gadget(ConnectionType):
    """A type that uses everything a declaration can."""

    label = "Gadget"
    summary = "For tests."
    icon = "plug"
    presets = {"Acme": {"host": "acme.example", "auth": {"kind": "key", "in": "query"}}}

    type: Literal["gadget"] = "gadget"
    host: Host = setting(Kind.TEXT, "Host", address=True)
    port: int = setting(Kind.NUMBER, "Port", default=22)
    verify: bool = setting(Kind.BOOLEAN, "Verify", default=True)
    headers: dict[str, str] = setting(Kind.MAPPING, "Headers", default={})
    certificate: Secret = setting(Kind.TEXT, "Certificate", default=SecretStr(""), multiline=True)
    fingerprint: str = setting(Kind.TEXT, "Fingerprint", default="", learnt=True)
    auth: Anonymous | ByKey = setting(Kind.GROUP, "Auth", default=Anonymous(), discriminator="kind")

    @contextmanager
    def open(self):
        if self.host == "down.example":
            raise self.fault(f"It refused {self.auth.value.get_secret_value()}.")
        yield self

    def test(self):
        with self.open():
            return base.Tested("It answers.", {"fingerprint": f"print of {self.host}"})


@pytest.fixture
def gadget(monkeypatch, db):
    """A document of the type Gadget, which exists during the test."""
    monkeypatch.setitem(all_types(), "gadget", Gadget)
    auth = {"kind": "key", "in": "query", "value": "s3cret-key"}
    return {"type": "gadget", "name": "A gadget", "host": "one.example", "auth": auth}
