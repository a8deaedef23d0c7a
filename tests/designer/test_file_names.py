from console.connectors.folder.driver import LocalFolder
from tests.designer.conftest import READ
from tests.support.flows import FakeHost, run


def test_a_new_step_with_a_name_that_never_changes_keeps_each_runs_file(designer, erp, tmp_path):
    designer.load(READ)
    designer.act("add", {"step": "write_file"}, to="steps.1")
    step = designer.steps[1] | {"connection": "out", "path": "pay.csv"}
    (folder := tmp_path / "out").mkdir()
    for day in ("Monday", "Tuesday"):
        ran = run([step], FakeHost({"out": LocalFolder("out", folder)}), read=[{"day": day}])
        assert not ran.failure
    files = {file.name: file.read_text().split()[-1] for file in folder.iterdir()}
    assert files == {"pay.csv": "Monday", "pay (2).csv": "Tuesday"}
    assert "Wrote “pay (2).csv”, as the name was taken." in str(ran.outcome.steps[-1])
