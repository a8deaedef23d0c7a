import pytest

from console.common.validation import parse
from console.connectors.folder.driver import LocalFolder
from console.connectors.registry import all_types
from tests.support.dovecot import account, dovecot  # noqa: F401
from tests.support.flows import FakeHost
from tests.support.gnupg import gpg  # noqa: F401
from tests.support.remote_path import RemotePath
from tests.support.s3 import bucket, s3  # noqa: F401
from tests.support.sshd import sshd  # noqa: F401


def configured(document, code="inbox"):
    return parse(all_types()[document["type"]], {"code": code, "name": code} | document)


@pytest.fixture
def root(request, tmp_path):
    """The folder of the connection under test."""
    kind = getattr(request.node, "callspec", None) and request.node.callspec.params.get("connection")
    if kind in ("s3", "imap"):
        return RemotePath(request.getfixturevalue("bucket" if kind == "s3" else "account"))
    (tmp_path / "root").mkdir()
    return tmp_path / "root"


@pytest.fixture(params=["folder", "sftp"])
def connection(request, root):
    if isinstance(root, RemotePath):
        return configured(root.remote.connection())
    if request.param == "folder":
        return configured({"type": "folder", "path": str(root)})
    return configured(request.getfixturevalue("sshd").connection(root))


@pytest.fixture(autouse=True)
def no_grace(monkeypatch):
    monkeypatch.setattr("console.connectors.sftp.mailbox.GRACE_SECONDS", 0)


@pytest.fixture
def storage(connection):
    with connection.open() as opened:
        yield opened


def files_in(folder):
    """Every file under a folder, hidden ones too, with its text."""
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def host(storage, tmp_path):
    """Has the connection under test as `inbox`, and the folder `out` as `outbox`."""
    (tmp_path / "out").mkdir()
    return FakeHost({"inbox": storage, "outbox": LocalFolder("outbox", tmp_path / "out")})


only_in_a_folder = pytest.mark.parametrize("connection", ["folder"], indirect=True)
in_a_bucket_too = pytest.mark.parametrize("connection", ["folder", "sftp", "s3"], indirect=True)
in_an_inbox_too = pytest.mark.parametrize("connection", ["folder", "sftp", "s3", "imap"], indirect=True)


def drop(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
