"""An authenticator app's codes (TOTP, RFC 6238), and recovery codes."""

import re
import secrets
import unicodedata
from base64 import b32encode
from datetime import datetime
from urllib.parse import urlsplit

import pyotp
import segno
from django.conf import settings
from django.utils.crypto import salted_hmac
from pyotp.exceptions import OTPVerificationError

from console.accounts.models import digest_of

RECOVERY_CODES = 10
ALPHABET = "23456789abcdefghjkmnpqrstuvwxyz"  # none can be taken for another


def new_secret() -> str:
    return secret_from(secrets.token_hex())


def secret_from(seed: str) -> str:
    """160 bits. The seed gives nothing away without the secret key, so a session can hold it during setting up."""
    return b32encode(salted_hmac("second factor", seed, algorithm="sha256").digest()[:20]).decode()


def uri(secret: str, username: str) -> str:
    """What an app is set up with. It names the installation, or one's entry could replace another's in the app."""
    issuer = f"Tickwell {urlsplit(settings.PUBLIC_URL).hostname or ''}".replace(":", "-").strip()
    return pyotp.TOTP(secret).provisioning_uri(username, issuer_name=issuer)


def qr_code(uri: str) -> str:
    """The address of an image. It is black on white in either theme, since not every app reads the reverse."""
    return segno.make(uri, micro=False).svg_data_uri(scale=4, light="white")


def step_of(typed: str, secret: str, now: datetime) -> int | None:
    """Which 30 seconds the code is for, if it is right. It may be one out, as a phone's clock may be."""
    try:
        return pyotp.TOTP(secret).verify_and_get_timecode(_plain(typed), for_time=now, valid_window=1)
    except OTPVerificationError:
        return None


def new_recovery_codes() -> list[str]:
    """Each has 118 bits, so a fast hash is enough to keep it."""
    return ["-".join(_group() for _ in range(4)) for _ in range(RECOVERY_CODES)]


def recovery_digest(typed: str) -> str:
    return digest_of(_plain(typed))


def _group() -> str:
    return "".join(secrets.choice(ALPHABET) for _ in range(6))


def _plain(typed: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", typed)).lower()
