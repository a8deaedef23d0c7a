"""Lets a test that was written for a folder look into a bucket or a mailbox, past the driver."""

from pathlib import PurePosixPath


class RemotePath:
    def __init__(self, remote, path=""):
        """`remote` has `files()`, which gives each path's bytes, and `put(path, content)`."""
        self.remote, self.path = remote, PurePosixPath(path)

    def __truediv__(self, name):
        return RemotePath(self.remote, self.path / name)

    @property
    def parent(self):
        return RemotePath(self.remote, self.path.parent)

    def relative_to(self, other):
        return self.path.relative_to(other.path)

    def rglob(self, _):
        paths = map(PurePosixPath, self.remote.files())
        return [RemotePath(self.remote, path) for path in paths if path.is_relative_to(self.path)]

    def mkdir(self, **_):
        pass

    def is_file(self):
        return str(self.path) in self.remote.files()

    def read_bytes(self):
        return self.remote.files()[str(self.path)]

    def read_text(self):
        return self.read_bytes().decode()

    def write_bytes(self, content):
        self.remote.put(str(self.path), content)

    def write_text(self, text):
        self.write_bytes(text.encode())
