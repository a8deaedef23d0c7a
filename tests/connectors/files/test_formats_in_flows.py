"""What the steps make of odd files."""

import pytest

from tests.connectors.files.conftest import drop, files_in, only_in_a_folder
from tests.support.flows import run
from tests.support.workbooks import NA, saved_as

pytestmark = only_in_a_folder

TWO = '<order><line sku="A" qty="2"/><line sku="B" qty="1"/><tag>red</tag><tag>big</tag></order>'
ONE = '<order><line sku="C" qty="4"/><tag>blue</tag></order>'


@pytest.fixture
def read(host, root):
    def read(files, mapped=None, **fields):
        drop(root, files)
        steps = [{"id": "r", "type": "read_files", "connection": "inbox", "pattern": "*.*", **fields}]
        return run(steps + [{"id": "m", "type": "map", "from": "r", "fields": mapped}] * bool(mapped), host)

    return read


@pytest.mark.parametrize("columns", [["id", "name"], "id, name"])
def test_a_file_with_no_header(read, columns):
    files = {"bank.csv": "1001,Ann\n1002,Bob\n"}
    assert read(files).failure.message.startswith("“bank.csv”, line 1: This row looks like a record")
    assert read(files, columns=columns).records("r") == [{"id": "1001", "name": "Ann"}, {"id": "1002", "name": "Bob"}]


def test_each_setting_reaches_the_reader(read):
    rows = [["id", "team", "pay"], [1, NA, 5], [2, "HR"], ["Total", None, 5], [], ["Made by Finance"]]
    files = {"a.ods": saved_as("ods", ["C2:C3"], s=rows), "b.tsv": 'id\tteam\tpay\n3\t"A\t7\n'}
    ran = read(files, error_cells="empty", merged_cells="first", total_row="skip", notes="skip", quotes="text")
    assert [list(each.values()) for each in ran.records("r")] == [[1, None, 5], [2, "HR", None], ["3", '"A', "7"]]


@pytest.mark.parametrize("error_folder", ["", "bad"])
def test_a_bad_row_is_set_aside_and_the_others_are_read(read, host, error_folder):
    files = {"a.csv": "id,pay\n1,5\n2,6,secret\n3,7\n"}
    ran = read(files, on_error="set_aside", error_folder=error_folder)
    assert [each["id"] for each in ran.records("r")] == ["1", "3"]
    assert ran.report("r").set_aside == 1
    [kept] = host.set_aside("r")
    assert (kept["id"], kept["column_3"]) == ("2", "secret")
    assert kept["cause"].startswith("This row has 3 cells, but the header has only 2. It reads: 2 |")


def test_a_file_that_goes_to_the_error_folder_sets_nothing_aside(read, root):
    ran = read({"a.csv": "id,pay\n1,5\n2,6,x\n3,7\n(9 rows)\n"}, on_error="set_aside", error_folder="bad")
    assert (ran.records("r"), ran.report("r").set_aside, list(files_in(root))) == ([], 0, ["bad/a.csv"])


@pytest.mark.parametrize("broken", ['{"id": 2,', '{"id": "2', "not JSON", '{"id": 2} x', '{"id": 2, "id": 4}'])
def test_a_broken_line_of_json_lines_is_one_bad_record(read, host, broken):
    files = {"a.jsonl": f'{{"id": 1}}\n\n{broken}\n{{"id": 3}}\n'}
    assert read(files).failure.message.startswith("“a.jsonl”, line 3: ")
    assert read(files, on_error="set_aside").records("r") == [{"id": 1}, {"id": 3}]
    assert [record["text"] for record in host.set_aside("r")] == [broken]


@pytest.mark.parametrize("text", ['{\n  "id": 1\n}\n', '[\n{"id": 1}\n]\n'])
def test_indented_json_under_the_name_of_json_lines(read, text):
    assert read({"a.jsonl": text}, on_error="set_aside").records("r") == [{"id": 1}]


@pytest.mark.parametrize("error_folder", ["", "bad"])
def test_files_with_different_columns_are_not_merged_unasked(read, error_folder):
    files = {"a.csv": "id,pay\n1,5\n", "b.csv": "PAY,Id\n6,2\n", "c.csv": "other\n", "d.csv": "id,wage\n3,7\n"}
    failure = read(files, error_folder=error_folder).failure
    assert failure.message.startswith("“a.csv” has the column “pay”, which “d.csv” lacks.")
    assert [each.get("pay") for each in read(files, different_columns="empty").records("r")] == ["5", "6", None]


def test_files_without_records_are_mentioned(read):
    files = {"a.csv": "", "b.csv": "id,pay\n", "c.json": "[]", "d.xml": "\n", "e.csv": "id\n1\n"}
    said = read(files).report("r").message
    assert said.split("\n")[-5:] == [
        "“a.csv” is empty.",
        *(f"“{name}” gave no records." for name in ("b.csv", "c.json", "d.xml")),
        "Read 5 files.",
    ]


@pytest.mark.parametrize("error_folder", ["", "bad"])
@pytest.mark.parametrize("orders", [[TWO + ONE], [ONE + TWO], [ONE, TWO], [TWO, ONE], [ONE * 6000 + TWO]], ids=range(5))
def test_an_element_that_repeats_anywhere_is_a_list_everywhere(read, orders, error_folder):
    files = {f"{number}.xml": f"<orders>{text}</orders>" for number, text in enumerate(orders)}
    ran = read(files, {"lines": "{{ row.line | length }}", "tag": "{{ row.tag | first }}"}, error_folder=error_folder)
    assert {tuple(each.values()) for each in ran.records("m")} == {(2, "red"), (1, "blue")}
    assert len(ran.records("m")) == "".join(orders).count("<order>")


def test_lists_within_lists(read):
    text = "<a><o><box><n>1</n></box></o><o><box><n>2</n><n>3</n></box><box><n>4</n></box><n>5</n></o></a>"
    assert read({"a.xml": text}).records("r") == [
        {"box": [{"n": ["1"]}]},
        {"box": [{"n": ["2", "3"]}, {"n": ["4"]}], "n": "5"},
    ]


def test_an_element_in_its_own_plural_is_a_list(read):
    text = "<a><o><Lines><Line>x</Line></Lines><payer><name>Ann</name></payer></o><o><Lines/></o></a>"
    assert read({"a.xml": text}).records("r") == [
        {"Lines": {"Line": ["x"]}, "payer": {"name": "Ann"}},
        {"Lines": {"Line": []}},
    ]


def test_an_element_that_happens_never_to_repeat(read):
    files, tag = {"a.xml": f"<orders>{ONE}</orders>"}, {"tag": "{{ row.tag[0] }}"}
    assert read(files, {"sku": "{{ row.line[0].sku }}"}).records("m") == [{"sku": "C"}]
    assert "the length of “tag”, which never repeats" in read(files, tag).failure.message
    assert "never repeats" in read(files, {"n": "{{ row.tag | length }}"}).failure.message
    assert read(files, {"n": "{{ row.tag | length }}"}, lists="tag").records("m") == [{"n": 1}]
    counts = {"letters": "{{ row.tag | text | length }}", "lines": "{{ row.line | length }}"}
    assert read(files, counts).records("m") == [{"letters": 4, "lines": 1}]
    assert read(files, tag, lists="tag").records("m") == [{"tag": "blue"}]
