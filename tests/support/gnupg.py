"""GnuPG, playing the bank."""

import shutil
import subprocess
import tempfile
from datetime import UTC, datetime, timedelta

import pytest
from pysequoia import Tsk

from console.common.validation import parse
from console.connectors.pgp.declaration import Pgp

BANK, STRANGER, US = "bank@example.com", "stranger@example.com", "us@example.com"


class GnuPG:
    def __init__(self, home):
        self.home = home
        for name in (BANK, STRANGER):
            self("--quick-gen-key", name, "future-default", "default", "1y")
        self.ours = Tsk.generate(f"Acme <{US}>")
        self("--import", input=str(self.ours.extract_certificate()).encode())

    def __call__(self, *arguments, input=b"", passphrase=""):
        options = ["--homedir", self.home, "--batch", "--trust-model", "always", "--pinentry-mode", "loopback"]
        command = ["gpg", *options, "--s2k-count", "65536", "--passphrase", passphrase, *arguments]
        done = subprocess.run(command, input=input, capture_output=True, check=False)
        assert not done.returncode, done.stderr
        self.said = done.stderr.decode(errors="replace")
        return done.stdout

    def public_key(self, name=BANK):
        return self("--export", "--armor", name).decode()

    def send(self, data, *options, signer=BANK, to=US):
        return self("--encrypt", "-r", to, *(["--sign", "-u", signer] if signer else []), *options, input=data)

    def receive(self, data):
        """What it holds. Our signature must be good."""
        plain = self("--status-fd", "2", "--decrypt", input=data)
        assert "DECRYPTION_OKAY" in self.said
        assert "GOODSIG" in self.said
        return plain

    def document(self, **changes):
        return {"type": "pgp", "public_key": self.public_key(), "private_key": str(self.ours)} | changes

    def connection(self, **changes):
        return parse(Pgp, {"code": "bank", "name": "Bank"} | self.document(**changes))


def key_ending_in(days):
    made = datetime.now(UTC) - timedelta(days=100)
    return Tsk.generate("Bank", creation_time=made, validity_seconds=(100 + days) * 86_400)


@pytest.fixture(scope="session")
def gpg():
    if not shutil.which("gpg"):
        pytest.skip("GnuPG is not installed.")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:  # short enough for the agent's socket
        try:
            yield GnuPG(home)
        finally:
            subprocess.run(["gpgconf", "--homedir", home, "--kill", "all"], check=False)
