"""What steps need from a PGP connection."""

import re
from typing import Annotated, Protocol

from console.common.validation import Code
from console.flows.fields import Kind, setting
from console.flows.host import Control
from console.flows.records.files import File

PGP_ENDING = re.compile(r"\.(pgp|gpg|asc)\Z", re.IGNORECASE)


def _keys(title: str, help: str, none: str) -> object:
    return setting(Kind.CONNECTION, title, help, types=["pgp"], labels={"": none})


EncryptWith = Annotated[Code | None, _keys("Encrypt with", "PGP keys. The file is signed too.", "Don't encrypt")]
DecryptWith = Annotated[Code | None, _keys("Decrypt with", "PGP keys. The signature is checked too.", "Not encrypted")]


class Keys(Protocol):
    def encrypt(self, file: File, name: str, control: Control) -> File:
        """For their key, and signed with ours if there is one. It is text if the name ends in .asc."""

    def decrypt(self, file: File, control: Control) -> File:
        """Returns only once all of it is verified. A fault in the file is Unreadable; in the keys, a StepError."""
