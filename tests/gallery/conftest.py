import csv

import pytest

from tests.support.databases import KINDS, scratch_database
from tests.support.feeds import Feed
from tests.support.gnupg import gpg  # noqa: F401
from tests.support.smtp import MailServer
from tests.support.sshd import sshd  # noqa: F401


class Used(Feed):
    """An integration that was made from a template, and then activated."""

    def __init__(self, api, engine, template, **blanks):
        self.api, self.engine = api, engine
        self.code = api.post(f"/templates/{template}/use", blanks, status=201)["integration"]["code"]
        self.path = f"/integrations/{self.code}"
        self.post("activate")

    def go(self, expected="succeeded", **submission):
        return self._finished(self.submit(**submission), expected)

    def resubmit(self, run, expected="succeeded"):
        return self._finished(self.api.post(f"/runs/{run['id']}/resubmit")["id"], expected)

    def causes(self):
        """Those of its open failed records."""
        return sorted(item["cause"] for item in self.api.get("/failed-records?state=open")["items"])

    def then(self, *steps):
        """Activates it with more steps at its end."""
        draft = self.api.get(self.path)
        self.api.put(self.path, draft | {"steps": [*draft["steps"], *steps]})
        self.post("activate")

    def _finished(self, run_id, expected):
        self.engine.work()
        run = self.run(run_id)
        assert run["status"] == expected, run["reason"]
        return run


@pytest.fixture
def use(api, engine):
    return lambda template, **blanks: Used(api, engine, template, **blanks)


@pytest.fixture(params=KINDS)
def sql(request, api, engine, tmp_path):
    """An empty database, which is the connection `erp`."""
    with scratch_database(request.param, tmp_path) as database:
        api.put("/connections/erp", database.document())
        yield database


def only(*kinds):
    return pytest.mark.parametrize("sql", kinds, indirect=True)


def time_type(sql):
    return "timestamp" if sql.kind == "postgresql" else "datetime"


@pytest.fixture
def outbox(api, tmp_path):
    (folder := tmp_path / "outbox").mkdir()
    api.put("/connections/outbox", {"type": "folder", "path": str(folder)})
    return folder


@pytest.fixture
def partner(api, sshd, tmp_path, monkeypatch):  # noqa: F811
    """The folder of the SFTP connection `partner`. Its files count as complete at once."""
    monkeypatch.setattr("console.flows.storage.file_stability.STILL_SECONDS", 0)
    monkeypatch.setattr("console.flows.storage.file_stability.STILL_SECONDS_IN_DOUBT", 0)
    (folder := tmp_path / "partner").mkdir()
    api.put("/connections/partner", sshd.connection(folder))
    return folder


@pytest.fixture
def mail(api):
    with MailServer() as server:
        api.put("/connections/mail", server.connection)
        yield server


def collect(folder):
    """Takes the CSV files out of a folder, as their receiver would, and gives their rows."""
    rows = []
    for path in sorted(folder.iterdir()):
        rows += csv.DictReader(path.read_text().splitlines())
        path.unlink()
    return rows


def names_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())
