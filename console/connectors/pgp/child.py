"""The program that does the cryptography. It imports nothing of Tickwell's, so that it starts quickly.

pysequoia streams only between paths, holds the interpreter's lock meanwhile, and unpacks without a bound. In a process
of its own, between pipes, it can be cancelled and bounded. Standard input is the length of a request, the request as
JSON, and then the file. A failure is one line on standard error.
"""

import json
import os
import sys
from contextlib import suppress
from typing import Any

from pysequoia import Cert, CipherSuite, Profile, Tsk, decrypt_file, encrypt, encrypt_file

LENGTH_DIGITS = 10
INPUT, OUTPUT = "/dev/stdin", "/dev/stdout"
LOCKED, UNSIGNED = "locked", "unsigned"


def _exactly(count: int) -> bytes:
    """With no buffer, which would take the start of the file too."""
    data = b""
    while len(data) < count and (more := os.read(0, count - len(data))):
        data += more
    return data


def _unlocked(private_key: str, passphrase: str, use: str) -> Any:
    """A passphrase that is left over from an earlier key does no harm."""
    unlock = getattr(Tsk.from_bytes(private_key.encode()), use)
    with suppress(RuntimeError):
        return unlock()
    try:
        return unlock(passphrase)
    except RuntimeError as error:
        sys.exit(f"{LOCKED}: {error}")


def generate(owner: str, seconds: int) -> None:
    """RSA in the older format is what every bank's software reads."""
    key = Tsk.generate(owner, profile=Profile.RFC4880, cipher_suite=CipherSuite.RSA3k, validity_seconds=seconds)
    sys.stdout.write(str(key))


def check(theirs: str, ours: str, passphrase: str) -> None:
    if theirs:
        encrypt(b"", [Cert.from_bytes(theirs.encode())])
    for use in ("signer", "decryptor") if ours else ():
        _unlocked(ours, passphrase, use)


def seal(theirs: str, ours: str, passphrase: str, armor: bool) -> None:
    signer = _unlocked(ours, passphrase, "signer") if ours else None
    encrypt_file(INPUT, OUTPUT, [Cert.from_bytes(theirs.encode())], signer, armor=armor)


def unseal(theirs: str, ours: str, passphrase: str, verify: bool) -> None:
    signers: list[str] = []

    def certificates(ids: list[str]) -> list[Cert]:
        signers.extend(ids)
        return [Cert.from_bytes(theirs.encode())] if theirs else []

    try:
        decrypt_file(INPUT, OUTPUT, _unlocked(ours, passphrase, "decryptor"), certificates if verify else None)
    except RuntimeError as error:
        if "no valid signatures" in str(error) and not signers:
            sys.exit(UNSIGNED)
        raise


if __name__ == "__main__":
    request = json.loads(_exactly(int(_exactly(LENGTH_DIGITS))))
    try:
        globals()[request.pop("action")](**request)
    except RuntimeError as failure:
        sys.exit(" ".join(str(failure).split()))
