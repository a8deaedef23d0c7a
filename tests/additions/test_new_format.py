from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest

from console.connectors import egress_policy
from console.connectors.folder.driver import LocalFolder
from console.flows import reference
from console.flows.fields import Kind, setting
from console.flows.formats.base import ReadOptions
from console.flows.formats.csv import CsvReadOptions
from console.flows.formats.registry import with_options
from tests.additions import install
from tests.connectors.http.conftest import configured
from tests.support.flows import FakeHost, run
from tests.support.smtp import MailServer
from tests.support.web import Answer, WebServer

PEOPLE = [{"id": "1", "name": "Ada"}, {"id": "2", "name": "Grace"}]


def use_the_format(folder):
    egress_policy.configure(lambda: (folder / "home", ""))
    with WebServer() as service, MailServer() as mail:
        service.on("*", Answer("id/3\n", headers={"Content-Type": "text/x-pairs"}))
        connections = {
            "files": LocalFolder("files", folder),
            "service": configured({"type": "http", "base_url": service.url}).open,
            "mail": configured(mail.connection).open,
        }
        files, attach = {"connection": "files", "pair_sign": ":"}, {"from": "people", "name": "b.pairs"}
        steps = [
            {"id": "write", "type": "write_file", "from": "people", "path": "a.pairs", **files},
            {"id": "read", "type": "read_files", "pattern": "*.pairs", **files},
            {"id": "call", "type": "http", "connection": "service", "reading": {"pair_sign": "/"}},
            {"id": "send", "type": "notify", "connection": "mail", "to": "a@b.example", "text": "Hi", "attach": attach},
        ]
        ran = run(steps, FakeHost(connections), people=PEOPLE)

        assert ran.records("read") == PEOPLE
        assert (folder / "a.pairs").read_text() == "id:1 name:Ada\nid:2 name:Grace\n"
        assert ran.records("call") == [{"id": "3"}]
        [attachment] = mail.emails[0].iter_attachments()
        assert attachment.get_content_type() == "text/x-pairs"
        assert attachment.get_content().splitlines() == ["id=1 name=Ada", "id=2 name=Grace"]

    manual = "\n".join(reference.steps())
    assert (manual.count("| `pair_sign` |"), manual.count("| `reading.pair_sign` |")) == (2, 1)
    assert "Ends in .csv, .json, .jsonl, .pairs, .xlsx or .xml." in manual


def test_a_format_and_its_option_take_one_file(tmp_path):
    with ProcessPoolExecutor(1, get_context("spawn"), install) as process:
        process.submit(use_the_format, tmp_path).result()


def test_two_formats_cannot_give_one_name_to_different_options():
    class Rival(ReadOptions):
        delimiter: int = setting(Kind.NUMBER, "Delimiter", "Its code.", default=0)

    with pytest.raises(TypeError, match="delimiter"):
        with_options([CsvReadOptions, Rival])
