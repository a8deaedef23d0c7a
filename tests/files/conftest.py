import pytest

from console.connections.types import all_types
from console.validation import parse
from tests.support.sshd import sshd  # noqa: F401


def configured(document, code="inbox"):
    return parse(all_types()[document["type"]], {"code": code, "name": code} | document)


@pytest.fixture
def root(tmp_path):
    """The folder of the connection under test."""
    (tmp_path / "root").mkdir()
    return tmp_path / "root"


@pytest.fixture(params=["folder", "sftp"])
def connection(request, root):
    if request.param == "folder":
        return configured({"type": "folder", "path": str(root)})
    return configured(request.getfixturevalue("sshd").connection(root))


@pytest.fixture
def storage(connection):
    with connection.open() as opened:
        yield opened


def files_in(folder):
    """Every file under a folder, hidden ones too, with its text."""
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}
