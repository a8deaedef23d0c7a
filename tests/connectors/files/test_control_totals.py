import pytest

from tests.connectors.files.conftest import drop, only_in_a_folder
from tests.support.flows import run

pytestmark = only_in_a_folder

SUMS = {"file": "{{ origin.file }}", "amount": "{{ row.amount | number }}"}
STEPS = [
    {"id": "r", "type": "read_files", "connection": "inbox", "pattern": "*.csv", "skip_last": 1},
    {"id": "amounts", "type": "map", "from": "r", "fields": SUMS},
    {"id": "sums", "type": "summarize", "from": "amounts", "by": ["file"], "totals": {"total": "sum(amount)"}},
    {
        "id": "both",
        "type": "lookup",
        "from": "r.per_file",
        "in": "sums",
        "match": {"file": "file"},
        "if_missing": "keep",
    },
    {"id": "wrong", "type": "filter", "from": "both", "where": "row.last_line[1:] | number != row.total | default(0)"},
]


@pytest.mark.parametrize(
    ("stated", "wrong"), [((3, 4, 0), []), ((4, 3, 0), ["a.csv", "b.csv"]), ((3, 4, 1), ["c.csv"])]
)
def test_each_of_several_files_is_held_to_its_own_total(host, root, stated, wrong):
    rows = {"a.csv": "1\n2\n", "b.csv": "4\n", "c.csv": ""}
    drop(root, {name: f"amount\n{rows[name]}T{total}\n" for name, total in zip(rows, stated, strict=True)})
    assert [each["file"] for each in run(STEPS, host).records("wrong")] == wrong


def test_with_no_file_there_is_nothing_to_check(host):
    assert run(STEPS, host).records("wrong") == []
