"""The two keys, and the check that every process has the same ones.

Each may be a list, whose first key writes. The database holds a fingerprint of every key that anything may be stored
under. A process that lacks one of those keys is refused at its start. Only `rotation` removes fingerprints.
"""

from enum import StrEnum
from functools import cache
from hashlib import scrypt
from pathlib import Path

from django.conf import settings
from django.db import transaction

from console import environment
from console.common.errors import Conflict
from console.installation import scratch
from console.installation.models import Installation


class Key(StrEnum):
    ENCRYPTION = "encryption"
    SECRET = "secret"

    @property
    def variable(self) -> str:
        return f"TICKWELL_{self.name}_KEY"

    @property
    def file(self) -> Path:
        return settings.HOME / f"{self}.key"

    @property
    def is_in_file(self) -> bool:
        return not environment.text(self.variable)

    def in_use(self) -> list[str]:
        if self is Key.ENCRYPTION:
            return settings.ENCRYPTION_KEY.split(",")
        return [settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS]

    def fingerprints(self) -> list[str]:
        return [_fingerprint(key) for key in self.in_use()]

    def store(self, keys: list[str]) -> None:
        with scratch.writing(self.file) as file:
            file.write(",".join(keys).encode())
        self.use(keys)

    def use(self, keys: list[str]) -> None:
        """For the rest of this process."""
        if self is Key.ENCRYPTION:
            settings.ENCRYPTION_KEY = ",".join(keys)
        else:
            settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS = keys


def require_match() -> None:
    """Refuses keys that are not the installation's. The first process to start records which those are."""
    prints = {key: key.fingerprints() for key in Key}
    with transaction.atomic():
        installation = Installation.locked()
        known = {key: installation.key_prints.get(key, []) for key in Key}
        if wrong := [key for key in Key if not set(known[key]) <= set(prints[key])]:
            raise Conflict(_mismatch(wrong))
        if any(prints[key][0] not in known[key] for key in Key):
            installation.key_prints = {key.value: sorted({*known[key], prints[key][0]}) for key in Key}
            installation.save(update_fields=["key_prints"])


def _mismatch(wrong: list[Key]) -> str:
    sources = " and ".join(f"the {key} key in {key.file if key.is_in_file else key.variable}" for key in wrong)
    return (
        f"This installation uses other keys than {sources}. With different keys, parts can't read each other's secrets "
        f"and sign-ins. Set {' and '.join(key.variable for key in wrong)} to what the other parts have: keys that "
        "Tickwell made are in the .key files of the home folder that it first started in. While a key is being "
        "changed, list both the new and the old one. If a key is lost for good, run: tickwell rotate_keys --lost"
    )


@cache
def _fingerprint(key: str) -> str:
    # As slow as the cipher's own stretching, or the fingerprint would be the quicker way to guess a made-up phrase.
    return scrypt(key.encode(), salt=b"tickwell.print", n=2**14, r=8, p=1, dklen=16).hex()
