"""Secrets at rest. TICKWELL_ENCRYPTION_KEY may list several keys: the first one writes, and any of them reads."""

from base64 import urlsafe_b64encode
from collections.abc import Mapping
from functools import cache
from hashlib import scrypt

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings

from console.common import exactjson


class WrongKey(Exception):
    pass


def encrypt(secrets: Mapping[str, str]) -> str:
    return _cipher(settings.ENCRYPTION_KEY).encrypt(exactjson.encode(secrets)).decode() if secrets else ""


def decrypt(stored: str) -> dict[str, str]:
    try:
        return dict(exactjson.decode(_cipher(settings.ENCRYPTION_KEY).decrypt(stored))) if stored else {}
    except InvalidToken:
        raise WrongKey(
            "The connection's secrets were stored under another encryption key. "
            "Add that key to TICKWELL_ENCRYPTION_KEY, or enter the secrets again."
        ) from None


def load_keys() -> None:
    """Stretches the keys now, so that no child process has to."""
    _cipher(settings.ENCRYPTION_KEY)


@cache
def _cipher(keys: str) -> MultiFernet:
    # A key may be a phrase that someone made up, so it is stretched to slow down guessing.
    phrases = [phrase.strip() for phrase in keys.split(",") if phrase.strip()] or [keys]
    stretched = [
        scrypt(phrase.encode(), salt=b"tickwell.connections", n=2**14, r=8, p=1, dklen=32) for phrase in phrases
    ]
    return MultiFernet([Fernet(urlsafe_b64encode(key)) for key in stretched])
