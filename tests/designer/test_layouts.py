import pytest

from tests.designer.conftest import READ


@pytest.fixture
def inbox(api, tmp_path):
    (tmp_path / "inbox").mkdir()
    api.put("/connections/inbox", {"name": "Inbox", "type": "folder", "path": str(tmp_path / "inbox")})
    return tmp_path / "inbox"


def test_columns_are_marked_on_a_line_that_is_not_stored(designer, inbox):
    designer.load(
        {"id": "r", "type": "read_files", "connection": "inbox", "pattern": "*", "format": "fixed"}, at="steps.0"
    )
    designer.change({"step.columns.sample": "00001700125050Acme"})

    def widths_after(position):
        designer.change(do="mark", of=f"step.columns.{position}")
        return [(each["name"], each["width"]) for each in designer.steps[0]["columns"]]

    assert widths_after(14) == [("column_1", 14)]
    assert widths_after(18) == [("column_1", 14), ("column_2", 4)]
    assert widths_after(6) == [("column_1", 6), ("column_3", 8), ("column_2", 4)]
    assert widths_after(14) == [("column_1", 6), ("column_3", 12)]
    assert "7–18 <code>00125050Acme</code>" in designer.html
    assert "Acme" not in str(designer.stored.draft)


def test_only_the_format_s_own_fields_show(designer):
    write = {"id": "w", "type": "write_file", "from": "read", "connection": "inbox", "path": "a.xml"}
    html = designer.load(READ, write | {"header": False}, at="steps.1")
    hidden = {name for name in ("root", "delimiter", "sheets", "header") if f'id="step.{name}.whole" hidden' in html}
    assert hidden == {"delimiter", "sheets"}


def test_a_map_nests_objects_and_lists(designer, erp):
    designer.load(READ, {"id": "m", "type": "map", "from": "read", "fields": {"Amt": "x"}}, at="steps.1")
    outer = "step.fields.0.item"
    designer.change({outer: "object"})
    assert designer.steps[1]["fields"] == {"Amt": {}}
    for _ in range(2):
        designer.change(do="add", of=f"{outer}.object")
    tags = f"{outer}.object.1.item"
    designer.change({f"{outer}.object.0.item": "row.amount", f"{outer}.object.1.key": "tags", tags: "list"})
    designer.change(do="add", of=f"{tags}.list")
    designer.change({f"{tags}.list.0.item": "row.name"})
    assert designer.steps[1]["fields"] == {"Amt": {"amount": "{{ row.amount }}", "tags": ["{{ row.name }}"]}}
    edition = designer.stored.edition
    designer.open("steps.1")
    assert "&quot;tags&quot;:[&quot;Acme&quot;]" in designer.change(do="try", of="steps.1")
    assert designer.stored.edition == edition


def test_try_shows_the_file_and_its_faults(designer, erp, inbox):
    columns = [{"name": "name", "width": 7}, {"name": "amount", "width": 5, "fill": "0", "decimals": 2}]
    write = {"id": "w", "type": "write_file", "from": "read", "connection": "inbox", "path": "a", "format": "fixed"}
    designer.load(READ, write | {"columns": columns, "last_line": "T{{ read.count }}"}, at="steps.1")
    assert "Acme   01200\n&lt;b&gt;Bolt00700\nT2</pre>" in designer.change(do="try", of="steps.1")
    assert "there is room for 6" in designer.change({"step.columns.0.item.width": "6"}, do="try", of="steps.1")
    assert not list(inbox.iterdir())


def test_a_trailer_is_built_from_picked_parts(designer, erp, inbox):
    write = {"id": "w", "type": "write_file", "from": "read", "connection": "inbox", "path": "a.csv", "last_line": "T"}
    designer.load(READ, write, at="steps.1")
    designer.change(do="add", of="step.last_line")
    designer.change({"step.last_line.1.item": "read.count"})
    designer.change({"step.last_line.1.item.as0": "digits"})
    assert designer.steps[1]["last_line"] == "T{{ read.count | digits(6) }}"
    designer.open("steps.1")
    assert "T000002</pre>" in designer.change(do="try", of="steps.1")


def test_a_second_attachment_joins_the_first(designer, erp):
    first = {"from": "read", "name": "a.csv"}
    designer.load(
        READ, {"id": "n", "type": "notify", "connection": "mail", "text": "Hi", "attach": first}, at="steps.1"
    )
    assert designer.steps[1]["attach"] == first
    designer.change(do="add", of="step.attach")
    designer.change({"step.attach.1.item.yes.from": "read", "step.attach.1.item.yes.name": "b.csv"})
    assert designer.steps[1]["attach"] == [first, {"from": "read", "name": "b.csv"}]


def test_a_duplicated_step_is_followed_into_sheets_and_envelopes(designer, erp, inbox):
    attach = [{"name": "a.xlsx", "sheets": [{"name": "A", "from": "read"}]}, {"from": "read", "name": "b.csv"}]
    write = {"id": "w", "type": "write_file", "from": "read", "connection": "inbox", "path": "a.xml"}
    notify = {"id": "n", "type": "notify", "connection": "mail", "text": "Hi", "table": "read", "attach": attach}
    steps = [READ, write | {"envelope": {"Head": {"Count": "{{ read.count }}"}}}, notify]
    designer.load({"id": "when", "type": "if", "condition": "true", "then": steps})
    designer.act("duplicate", step="steps.0")
    assert "read" not in str(designer.steps[1]).replace("read_2", "")


def test_a_request_s_body_can_nest(designer):
    step = {"id": "h", "type": "http", "connection": "api", "method": "POST", "body": {"a": "b"}}
    designer.load(step, at="steps.0")
    assert {"object", "list"} <= set(designer.form.options["step.body.fields.0.item"])
