import socket
import threading
from contextlib import contextmanager

import paramiko
import pytest

from console.common.errors import Invalid
from console.connections import store
from console.flows.errors import StepError
from runs.operations.connections import editing, testing
from tests.connectors.files.conftest import configured, files_in
from tests.connectors.files.test_storage import GO, only
from tests.support.sshd import make_key, running_sshd


def test_test_counts_the_files(connection, root):
    (root / "a.csv").write_text("")
    assert "The folder holds 1 file." in connection.test().message


def test_a_folder_needs_its_full_path():
    with pytest.raises(Invalid, match="full path"):
        configured({"type": "folder", "path": "outbox"})


def test_no_folder_reaches_tickwells_own_files(settings, root):
    settings.HOME = root / "home"
    settings.HOME.mkdir()
    (settings.HOME / "key").write_text("secret")
    with pytest.raises(Invalid, match="its own database and keys"):
        configured({"type": "folder", "path": str(settings.HOME)})
    with configured({"type": "folder", "path": str(root)}).open() as storage:
        key = only(storage, "home")
        for attempt in [
            lambda: list(storage.read(key, GO)),
            lambda: storage.write("home/key", [b"x"], GO, if_exists="replace"),
            lambda: storage.move(key, "key", GO),
            lambda: storage.delete(key),
        ]:
            with pytest.raises(StepError, match="its own database and keys"):
                attempt()
    assert files_in(root) == {"home/key": "secret"}


def test_the_first_test_pins_the_host_key(sshd, root, admin):
    saved = editing.save("partner", sshd.connection(root, host_key=""), by=admin)
    with pytest.raises(StepError, match="Test the connection “Partner” first"), saved.open():
        pass
    assert sshd.host_key in testing.test(saved, by=admin).message
    with store.named("partner").open() as storage:
        assert storage.entries() == []
    assert store.named("partner").settings["host_key"] == sshd.host_key


def test_another_host_key_is_refused_before_signing_in(root, tmp_path):
    with running_sshd(tmp_path) as server:
        impostor = configured(server.connection(root, host_key="SHA256:" + "A" * 43))
        with pytest.raises(StepError, match="impostor") as failure:
            impostor.test()
    assert server.host_key in failure.value.message
    assert "Accepted" not in (tmp_path / "log").read_text()


@pytest.mark.parametrize(
    ("options", "passphrase"),
    [
        (["-t", "rsa", "-b", "2048", "-m", "PEM"], ""),
        (["-t", "ecdsa", "-m", "PKCS8"], "open sesame"),
        (["-a", "1"], "open sesame"),
    ],
)
def test_private_keys_in_each_format(sshd, root, tmp_path, options, passphrase):
    key = make_key(tmp_path / "key", *options, "-N", passphrase)
    sshd.trust(key)
    pasted = key.read_text().replace("\n", "\r\n")
    stored = passphrase or "that of an earlier key"
    assert "Signed in" in configured(sshd.connection(root, private_key=pasted, passphrase=stored)).test().message
    with pytest.raises(StepError, match="private key can't be read"):
        configured(sshd.connection(root, private_key=pasted if passphrase else pasted[:200], passphrase="wrong")).test()


def test_a_key_that_the_server_does_not_know(sshd, root, tmp_path):
    with pytest.raises(StepError, match=r"did not accept the user name .* with this private key"):
        configured(sshd.connection(root, private_key=make_key(tmp_path / "key").read_text())).test()


def test_a_password_or_a_key_is_needed(sshd, root):
    with pytest.raises(Invalid, match="Give a password or a private key"):
        configured(sshd.connection(root, private_key=""))


class PasswordDoor(paramiko.ServerInterface):
    """OpenSSH checks passwords only against the machine's users, so this stands in for it while signing in."""

    def check_auth_password(self, username, password):
        return paramiko.AUTH_SUCCESSFUL if (username, password) == ("ada", "sesame") else paramiko.AUTH_FAILED

    def check_channel_request(self, kind, chanid):
        return paramiko.OPEN_SUCCEEDED


class EmptyFolder(paramiko.SFTPServerInterface):
    def stat(self, path):
        folder = paramiko.SFTPAttributes()
        folder.st_mode = 0o40755
        return folder

    def list_folder(self, path):
        return []


@contextmanager
def password_server():
    def serve():
        transport = paramiko.Transport(listener.accept()[0])
        transport.add_server_key(paramiko.ECDSAKey.generate())
        transport.set_subsystem_handler("sftp", paramiko.SFTPServer, EmptyFolder)
        transport.start_server(server=PasswordDoor())
        transport.join()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield {"type": "sftp", "host": "127.0.0.1", "port": listener.getsockname()[1], "username": "ada"}


def test_signing_in_by_password():
    with password_server() as document:
        assert "Signed in" in configured(document | {"password": "sesame"}).test().message
    with password_server() as document, pytest.raises(StepError, match=r"user name ada with this password\.$"):
        configured(document | {"password": "barley"}).test()


def test_a_server_that_refuses_or_stays_silent(sshd, root):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        connection = configured(sshd.connection(root, port=silent.getsockname()[1], timeout=1))
        with pytest.raises(StepError, match="refused the connection"):
            connection.test()
        silent.listen()
        with pytest.raises(StepError, match="did not answer within 1 s"):
            connection.test()


@contextmanager
def relay(port):
    """Passes one connection on to the server. Gives its own port, an event that stalls it, and a way to cut it."""
    stalled, ends = threading.Event(), []

    def pump(source, target):
        try:
            while (data := source.recv(65536)) and not stalled.is_set():
                target.sendall(data)
        except OSError:
            return

    def serve():
        ends.extend([listener.accept()[0], socket.create_connection(("127.0.0.1", port))])
        threading.Thread(target=pump, args=ends[::-1], daemon=True).start()
        pump(*ends)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield listener.getsockname()[1], stalled.set, lambda: ends[0].shutdown(socket.SHUT_RDWR)
    for end in ends:
        end.close()


@pytest.mark.parametrize("fault", ["stopped answering", "was cut"])
def test_a_link_that_fails_halfway_leaves_no_file_under_the_name(sshd, root, fault):
    with relay(sshd.port) as (port, stall, cut), configured(sshd.connection(root, port=port)).open() as far:

        def chunks():
            yield b"half"
            far._client.get_channel().settimeout(1)  # only now, since a busy machine may need longer to sign in
            cut() if fault == "was cut" else stall()
            yield b" and half"

        with pytest.raises(StepError, match=fault):
            far.write("out.csv", chunks(), GO)
    assert not (root / "out.csv").exists()


def test_replacing_on_a_server_that_cannot_swap_files(root, tmp_path):
    (root / "out.csv").write_text("old")
    with (
        running_sshd(tmp_path, "internal-sftp -P posix-rename,fsync") as server,
        configured(server.connection(root)).open() as storage,
    ):
        storage.write("out.csv", [b"new"], GO, if_exists="replace")
    assert files_in(root) == {"out.csv": "new"}


def test_a_server_that_refuses_the_data(root, tmp_path):
    with (
        running_sshd(tmp_path, "internal-sftp -P write") as server,
        configured(server.connection(root)).open() as storage,
        pytest.raises(StepError, match="permission was denied"),
    ):
        storage.write("out.csv", [b"x" * 100_000], GO)
    assert files_in(root) == {}
