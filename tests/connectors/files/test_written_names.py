"""A file's name never promises what the file is not."""

import pytest

from console.flows.checks.survey import problems
from console.flows.steps.write_file import WriteFile
from tests.connectors.files.conftest import files_in, only_in_a_folder
from tests.support.flows import run

pytestmark = only_in_a_folder


@pytest.mark.parametrize(
    ("name", "format", "cause"),
    [
        ("pay.csv.pgp", "csv", "an encrypted file"),
        ("pay.CSV.GPG ", "csv", "an encrypted file"),
        ("pay.xml.asc", "xml", "an encrypted file"),
        ("pay.7z", "csv", "another kind of archive"),
        ("pay.json.gz.zip", None, "another kind of archive"),
        ("pay.xls", None, "another kind of workbook"),
        ("pay.pdf", "csv", "another kind of file"),
        ("pay.xlsx", "csv", "another format"),
        ("pay.csv", "xlsx", "another format"),
    ],
)
def test_a_name_that_promises_something_else_is_refused(host, tmp_path, name, format, cause):
    step = {"id": "w", "type": "write_file", "from": "given", "connection": "outbox", "format": format}
    [problem] = WriteFile(**step, path="{{ run.id }}" + name).problems()
    assert cause in problem.message
    assert cause in run([step | {"path": f"{{{{ {name!r} }}}}"}], host, given=[{"a": 1}]).failure.message
    assert files_in(tmp_path / "out") == {}


@pytest.mark.parametrize(("name", "format"), [("pay.dat", "csv"), ("pay.asc", "csv"), ("pay.txt", "json")])
def test_a_name_that_promises_nothing_is_written(host, tmp_path, name, format):
    step = {"id": "w", "type": "write_file", "from": "given", "connection": "outbox", "path": name, "format": format}
    assert not run([step], host, given=[{"a": 1}]).failure
    assert list(files_in(tmp_path / "out")) == [name]


def test_an_attachment_is_held_to_the_same_names(host):
    class Mail:
        escape = str

    host.connections["mail"] = Mail()
    step = {"id": "n", "type": "notify", "connection": "mail", "text": "x", "attach": {"from": "r", "name": "pay.xls"}}
    steps = [{"id": "r", "type": "read_files", "connection": "inbox", "pattern": "*"}, step]
    assert ["another kind of workbook" in each.message for each in problems({"name": "x", "steps": steps})] == [True]
    step["attach"]["name"] = "{{ 'pay.csv.pgp' }}"
    assert "an encrypted file" in run(steps, host).failure.message
