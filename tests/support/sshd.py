"""A real OpenSSH server on a free loopback port, with keys of its own. Import `sshd` into a conftest to use it."""

import getpass
import os
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.installation import eventually, free_port

SSHD = Path("/usr/sbin/sshd")


def make_key(path, *options):
    subprocess.run(["ssh-keygen", "-q", "-f", path, "-N", "", "-t", "ed25519", *options], check=True)
    return path


@dataclass(frozen=True)
class SshServer:
    home: Path
    port: int

    @property
    def host_key(self):
        listed = subprocess.check_output(["ssh-keygen", "-lf", self.home / "host.pub"], text=True)
        return f"ssh-ed25519 {listed.split()[1]}"

    def trust(self, key):
        with (self.home / "authorized_keys").open("a") as keys:
            keys.write(Path(f"{key}.pub").read_text())

    def connection(self, folder, **changes):
        """The document of a connection to a folder of this machine, with the host key already pinned."""
        return {
            "type": "sftp",
            "name": "Partner",
            "host": "127.0.0.1",
            "port": self.port,
            "username": getpass.getuser(),
            "private_key": (self.home / "client").read_text(),
            "path": str(folder),
            "host_key": self.host_key,
        } | changes


@contextmanager
def running_sshd(home, sftp="internal-sftp", options=""):
    if not SSHD.exists():
        pytest.skip("OpenSSH's server is not installed")
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # which it needs when root starts it
    server = SshServer(home, free_port())
    server.trust(make_key(home / "client"))
    (home / "config").write_text(f"""
        ListenAddress 127.0.0.1:{server.port}
        HostKey {make_key(home / "host")}
        AuthorizedKeysFile {home / "authorized_keys"}
        PidFile none
        StrictModes no
        UsePAM no
        AuthenticationMethods publickey
        DisableForwarding yes
        Subsystem sftp {sftp}
        ForceCommand {sftp}
        {options}
    """)
    log = home / "log"
    log.touch()
    with subprocess.Popen([SSHD, "-D", "-f", home / "config", "-E", log]) as process:
        try:
            eventually(lambda: process.poll() is not None or "Server listening" in log.read_text())
            assert process.poll() is None, log.read_text()
            yield server
        finally:
            process.terminate()


@pytest.fixture(scope="session")
def sshd(tmp_path_factory):
    with running_sshd(tmp_path_factory.mktemp("sshd")) as server:
        yield server
