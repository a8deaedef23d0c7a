"""An authenticator app, written from RFC 6238 on another library than the product's."""

import time
from base64 import b32decode

from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP

from console.accounts.models import SecondFactor
from console.connections.encryption import encrypt
from console.factors import codes

SECRET = "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ"
RECOVERY = ["abcdef-ghjkmn-pqrstu-vwxyz2", "234567-89abcd-efghjk-mnpqrs"]


def code_now(secret=SECRET, *, steps=0):
    return TOTP(b32decode(secret), 6, SHA1(), 30).generate(time.time() + 30 * steps).decode()


def with_factor(user):
    """As if they had set it up long ago, and given a code wherever they are signed in."""
    digests = [codes.recovery_digest(code) for code in RECOVERY]
    SecondFactor.objects.create(user=user, secret=encrypt({"secret": SECRET}), last_step=0, recovery_digests=digests)
    user.sign_ins.update(with_factor=True)
    return user
