from contextlib import contextmanager
from typing import Annotated, Literal

import pytest
from pydantic import ConfigDict, Field, SecretStr

from console.common.validation import Document
from console.connectors import base
from console.connectors.base import ConnectionType, Host, LongSecret, Mark, Secret
from console.connectors.registry import all_types


class Anonymous(Document):
    model_config = ConfigDict(title="No sign-in")
    kind: Literal["none"] = "none"


class ByKey(Document):
    model_config = ConfigDict(title="A key")
    kind: Literal["key"] = "key"
    place: Literal["header", "query"] = Field("header", alias="in", title="Sent in")
    value: Secret = Field(title="Key")


class Gadget(ConnectionType):
    """A type that uses everything a declaration can."""

    label = "Gadget"
    summary = "For tests."
    icon = "plug"
    presets = {"Acme": {"host": "acme.example", "auth": {"kind": "key", "in": "query"}}}

    type: Literal["gadget"] = "gadget"
    host: Annotated[Host, Mark.ADDRESS]
    port: int = 22
    verify: bool = True
    headers: dict[str, str] = {}
    certificate: LongSecret = SecretStr("")
    fingerprint: Annotated[str, Mark.LEARNT] = ""
    auth: Anonymous | ByKey = Field(Anonymous(), discriminator="kind")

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
