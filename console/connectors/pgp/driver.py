import json
import os
import subprocess
import sys
from collections.abc import Generator, Iterable
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import chain
from threading import Thread
from typing import IO, Any

from console.connectors.base import Tested
from console.connectors.pgp import child
from console.connectors.pgp.declaration import OURS, THEIRS, Pgp
from console.connectors.pgp.keys import each_decrypting_key
from console.connectors.pgp.messages import require_one_message, require_unwrapped
from console.flows.errors import StepError
from console.flows.formats.base import Unreadable
from console.flows.host import Control
from console.flows.records.files import CHUNK, File
from console.flows.storage.archives import bounded
from console.flows.storage.base import checked
from console.flows.storage.encryption import PGP_ENDING

NEW_KEY_LASTS = timedelta(days=730)

_DAMAGED = "It is damaged, cut short, or not a PGP message."
_ANOTHER_KEY = "No key to decrypt"
_CAUSES = {  # by the library's words
    "no valid signatures": "Its signature is not a good one by their key: it was altered, or signed with another key "
    "or with SHA-1.",
    _ANOTHER_KEY: "It was encrypted for another key than ours. Send them our public key.",
    "manipulated": "It was altered or damaged after it was encrypted.",
    "Policy rejected": "It is encrypted in a way that is no longer safe. Ask the sender for AES, with an MDC.",
    "Malformed Message": "It is damaged, or compressed with BZip2, which can't be read.",
}


class _Failed(Exception):
    """With what the child said."""


class PgpKeys:
    def __init__(self, settings: Pgp) -> None:
        self._settings = settings
        self._keys = {
            "theirs": settings.public_key,
            "ours": settings.private_key.get_secret_value(),
            "passphrase": settings.passphrase.get_secret_value(),
        }

    def encrypt(self, file: File, name: str, control: Control) -> File:
        self._require(THEIRS)
        try:
            with closing(_output("seal", file.chunks(), armor=name.lower().endswith(".asc"), **self._keys)) as chunks:
                return File(name, checked(chunks, control))
        except _Failed as failure:
            raise self._fault(failure) from None

    def decrypt(self, file: File, control: Control) -> File:
        self._require(OURS, *(() if self._settings.accept_unsigned else (THEIRS,)))
        require_one_message(file)
        require_unwrapped(plain := self._decrypted(file, control, verify=bool(self._settings.public_key)))
        return plain

    def check(self) -> None:
        self._require()
        try:
            list(_output("check", (), **self._keys))
        except _Failed as failure:
            raise self._fault(failure) from None

    def _decrypted(self, file: File, control: Control, *, verify: bool) -> File:
        said = ""
        for ours in each_decrypting_key(self._keys["ours"]):
            try:
                with closing(_output("unseal", file.chunks(), verify=verify, **self._keys | {"ours": ours})) as chunks:
                    return File(PGP_ENDING.sub("", file.name), bounded(chunks, control))
            except _Failed as failure:
                if not str(failure).startswith(child.LOCKED):
                    said = str(failure)
                elif not said:  # else it is one subkey that can't be used, such as one that has expired
                    raise self._fault(failure) from None
            if _ANOTHER_KEY not in said:
                break
        if said != child.UNSIGNED:
            raise Unreadable(next((cause for words, cause in _CAUSES.items() if words in said), _DAMAGED))
        if self._settings.accept_unsigned:
            return self._decrypted(file, control, verify=False)
        raise Unreadable("It is not signed. If this sender never signs, accept such files in the PGP connection.")

    def _require(self, *needed: str) -> None:
        keys, name = self._settings.keys(), self._settings.name
        for whose in needed:
            if whose not in keys:
                raise self._settings.fault(f"{whose} is missing from the connection “{name}”.")
        for whose, key in keys.items():
            if fault := key.fault(datetime.now(UTC)):
                raise self._settings.fault(f"{whose} in the connection “{name}” {fault}. Put in its successor.")

    def _fault(self, failure: _Failed) -> StepError:
        if not (said := str(failure)).startswith(child.LOCKED):
            return self._settings.fault(f"Nothing can be encrypted for their key. The PGP library said: {said}")
        if "No suitable" in said:
            return self._settings.fault("Our key must be able both to sign and to decrypt, and this one is not.")
        return self._settings.fault("The passphrase does not unlock our private key.")


def connect(settings: Pgp) -> AbstractContextManager[PgpKeys]:
    return nullcontext(PgpKeys(settings))


def test(settings: Pgp) -> Tested:
    PgpKeys(settings).check()
    keys = settings.keys()
    if THEIRS in keys and OURS in keys:
        return Tested("Both keys work. Files can be encrypted and signed, and decrypted and verified.")
    if THEIRS in keys:
        return Tested("Their key works. Without one of ours, files are encrypted but not signed, and none can be read.")
    if OURS in keys:
        return Tested("Our key works. Send them its public half, and paste theirs here.")
    return Tested("It holds no key yet. Make our key pair, or paste their public key.")


def new_private_key(owner: str) -> str:
    return b"".join(_output("generate", (), owner=owner, seconds=int(NEW_KEY_LASTS.total_seconds()))).decode()


def _output(action: str, chunks: Iterable[bytes], **arguments: Any) -> Generator[bytes]:
    """What the child writes, which counts for nothing unless this ends without an error. No key touches the disk."""
    request = json.dumps({"action": action, **arguments}).encode()
    given = chain([b"%0*d" % (child.LENGTH_DIGITS, len(request)), request], chunks)
    pipe, command = subprocess.PIPE, [sys.executable, "-P", child.__file__]
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=_environment()) as process:
        assert process.stdout
        assert process.stderr
        feeder = Thread(target=_feed, args=[process.stdin, given], daemon=True)
        feeder.start()
        try:
            yield from iter(partial(process.stdout.read, CHUNK), b"")
            said = process.stderr.read().decode(errors="replace").strip()
            if process.wait() < 0 or said.startswith("Traceback"):
                raise StepError("The process that does the PGP work was ended, or could not start.")
            if process.returncode:
                raise _Failed(said)
        finally:
            process.kill()
            feeder.join()


def _environment() -> dict[str, str]:
    return {**os.environ, "RUST_BACKTRACE": "0", "RUST_LIB_BACKTRACE": "0"}


def _feed(pipe: IO[bytes], chunks: Iterable[bytes]) -> None:
    with suppress(BrokenPipeError), pipe:
        pipe.writelines(chunks)
