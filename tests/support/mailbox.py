"""A stand-in for SFTP servers that don't behave as OpenSSH does, such as IBM Sterling's."""

import os
import socket
import threading
from contextlib import contextmanager
from dataclasses import dataclass

import paramiko
from paramiko import SFTPAttributes, SFTPServer


@dataclass
class Habits:
    removes_on: str = ""  # "open" or "close": when a file that is read goes
    refuses_close: bool = False
    omits: tuple = ()  # attributes that it never tells
    most_per_read: int = 0
    rounds_listing: bool = False
    renames: bool = True  # if not, it says so only of a file that exists


class _Server(SFTPServer):
    def _process(self, kind, number, message):
        if kind == paramiko.sftp.CMD_CLOSE and self.server.habits.refuses_close:
            handle = self.file_table.get(paramiko.Message(message.get_remainder()).get_binary())
            if hasattr(handle, "writefile"):
                handle.close()
                return self._send_status(number, paramiko.SFTP_FAILURE, "Quota exceeded")
        return super()._process(kind, number, message)


def _answering(method):
    def answer(self, *arguments):
        try:
            result = method(self, *arguments)
        except OSError as error:
            return SFTPServer.convert_errno(error.errno)
        return paramiko.SFTP_OK if result is None else result

    return answer


class _Files(paramiko.SFTPServerInterface):
    def __init__(self, server, root, habits):
        self.root, self.habits = root, habits

    def _at(self, path):
        return self.root / path.lstrip("/")

    def _attributes(self, file, step=1):
        found = SFTPAttributes.from_stat(file.stat(), file.name)
        found.st_mtime = found.st_mtime // step * step
        for name in self.habits.omits:
            setattr(found, name, None)
        return found

    @_answering
    def stat(self, path):
        return self._attributes(self._at(path))

    lstat = stat

    @_answering
    def list_folder(self, path):
        return [self._attributes(file, 86400 if self.habits.rounds_listing else 1) for file in self._at(path).iterdir()]

    @_answering
    def open(self, path, flags, attributes):
        handle, file = paramiko.SFTPHandle(flags), self._at(path)
        if flags & os.O_WRONLY:
            handle.writefile = os.fdopen(os.open(file, flags), "wb")
            return handle
        handle.readfile = file.open("rb")
        if most := self.habits.most_per_read:
            handle.read = lambda offset, length: os.pread(handle.readfile.fileno(), min(length, most), offset)
        if self.habits.removes_on == "open":
            file.unlink()
        elif self.habits.removes_on == "close":
            handle.close = lambda: (handle.readfile.close(), file.unlink())
        return handle

    @_answering
    def remove(self, path):
        self._at(path).unlink()

    @_answering
    def rename(self, path, to):
        self._at(path).stat()
        if not self.habits.renames:
            return paramiko.SFTP_OP_UNSUPPORTED
        self._at(path).rename(self._at(to))
        return None

    @_answering
    def mkdir(self, path, attributes):
        self._at(path).mkdir()


class _Door(paramiko.ServerInterface):
    def check_auth_password(self, username, password):
        return paramiko.AUTH_SUCCESSFUL

    def check_channel_request(self, kind, chanid):
        return paramiko.OPEN_SUCCEEDED


@contextmanager
def vendor_sftp(root, **habits):
    """Serves that folder, and gives the document of a connection to it."""
    key, transports = paramiko.ECDSAKey.generate(), []

    def serve():
        while True:
            try:
                link = listener.accept()[0]
            except OSError:
                return
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            transports.append(transport := paramiko.Transport(link))
            transport.add_server_key(key)
            transport.set_subsystem_handler("sftp", _Server, _Files, root, Habits(**habits))
            transport.start_server(threading.Event(), _Door())

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        address = {"host": "127.0.0.1", "port": listener.getsockname()[1], "host_key": key.fingerprint}
        try:
            yield {"type": "sftp", "username": "ada", "password": "sesame"} | address
        finally:
            listener.shutdown(socket.SHUT_RDWR)
            for transport in transports:
                transport.close()
