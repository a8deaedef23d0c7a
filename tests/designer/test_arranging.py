from console.accounts.roles import Role
from console.flows.fields import Kind
from console.integrations.designer.naming import Renaming
from console.integrations.designer.step_tree import walk
from tests.designer.conftest import READ, Designer
from tests.support.clients import add_user, signed_in

SOME = {"id": "some", "type": "filter", "from": "read", "where": "row.id > 1"}
WRITE = {"id": "write", "type": "sql_write", "connection": "erp", "from": "some", "table": "suppliers"}


def say(id, text="Hi"):
    return {"id": id, "type": "message", "text": text}


def test_a_new_step_gets_a_free_id_the_source_above_it_and_the_only_connection(designer, erp):
    designer.load(READ, SOME, say("write_to_database"))
    designer.act("add", {"step": "sql_write"}, to="steps.3")
    identity = {"id": "write_to_database_2", "name": "Write to a database"}
    assert designer.steps[3] == identity | {"type": "sql_write", "connection": "erp", "from": "some"}
    designer.api.put("/connections/second", erp.document())
    designer.act("add", {"step": "sql_query"}, to="steps.0")
    assert "connection" not in designer.steps[0]


def test_a_blank_is_an_error_only_once_it_has_been_emptied(designer, erp):
    designer.load(READ)
    for html in (designer.act("add", {"step": "sql_write"}, to="steps.1"), designer.change({"name": "pay"})):
        assert all(words in html for words in ("Fill in “Table”.", "Required. Each field"))
        assert not any(words in html for words in ("This is required.", "aria-invalid"))
    designer.change({"step.table": "suppliers"})
    assert "This is required." in designer.change({"step.table": ""})


def test_records_pass_through_a_step_that_is_put_in_their_way_and_past_one_that_is_removed(designer, erp):
    designer.load(READ, SOME, WRITE)
    designer.act("add", {"step": "sort"}, to="steps.2")
    assert [step.get("from") for step in designer.steps] == [None, "read", "some", "sort"]
    asked = designer.ask("remove", step="steps.1")
    assert "It is used by <strong>Sort</strong>" in asked
    assert "will read those of <strong>read</strong>" in asked
    designer.act("remove", step="steps.1")
    assert [step.get("from") for step in designer.steps] == [None, "read", "sort"]


def test_a_step_that_later_ones_pass_by_says_so(designer, erp):
    assert "No later step uses" not in designer.load(READ, SOME, WRITE)
    assert "No later step uses" in designer.load(READ, SOME, WRITE | {"from": "read"})


def test_steps_move_up_down_in_and_out(designer, erp):
    designer.load(READ, {"id": "each", "type": "for_each", "from": "read", "steps": [say("a")]}, say("b"))
    designer.act("move", step="steps.2", to="steps.1.steps.1")
    designer.act("move", step="steps.1.steps.0", to="steps.1.steps.2")
    assert [step["id"] for step in designer.steps[1]["steps"]] == ["b", "a"]
    assert "inside itself" in designer.act("move", step="steps.1", to="steps.1.steps.0")
    assert "“read” gives no such records at this point" in designer.act("move", step="steps.0", to="steps.2")
    designer.act("move", step="steps.0.steps.0", to="steps.1")
    assert [step["id"] for step in designer.steps] == ["each", "b", "read"]


def test_the_steps_in_a_duplicate_refer_to_each_other(designer, erp):
    inner = [SOME | {"from": "each"}, say("say", "{{ some.count }} of {{ read.count }}")]
    designer.load(READ, {"id": "each", "type": "for_each", "from": "read", "steps": inner})
    assert "Ready to activate" in designer.act("duplicate", step="steps.1")
    assert designer.steps[1]["steps"] == inner
    assert designer.steps[2]["steps"] == [
        SOME | {"id": "some_2", "from": "each_2"},
        say("say_2", "{{ some_2.count }} of {{ read.count }}"),
    ]


def test_renaming_rewrites_references_and_nothing_that_only_looks_like_one(designer, erp):
    def flow(step, parameter):
        return [
            READ | {"id": step},
            SOME | {"from": step, "where": f"row.read.x == {step}.first.read and row.p == 'read.count params.p'"},
            say("say", f"read.count params.p {{{{ {step}['count'] ~ params.{parameter} ~ params.pp }}}}"),
            {
                "id": "mail",
                "type": "notify",
                "connection": "m",
                "attach": {"from": step, "name": f"{{{{ params.{parameter} }}}}"},
            },
            {"id": "set", "type": "assign", "parameter": parameter, "value": "read"},
        ]

    designer.load(*flow("read", "p"), at="parameters", parameters=[{"name": "p"}, {"name": "pp"}])
    designer.change({"parameter.0.name": "region"})
    assert designer.steps == flow("read", "region")
    steps = designer.steps
    Renaming(Kind.SOURCE, "read", "copy").apply(walk(steps))  # as for a duplicate
    assert steps[1:] == flow("copy", "region")[1:]
    assert "<strong>say</strong>, <strong>mail</strong>, <strong>set</strong>." in designer.ask(
        "remove-parameter", parameter="region"
    )


def test_nobody_overwrites_a_change_that_they_have_not_seen(designer):
    designer.load(say("a"), say("b"), at="steps.0")
    other = Designer(signed_in(add_user("bob", Role.DEVELOPER)), designer.api)
    other.open()
    other.act("remove", step="steps.0")
    assert "bob has changed this integration" in designer.change({"step.text": "Mine"})
    designer.act("remove", step="steps.0")
    assert designer.status == 412
    assert designer.steps == [say("b")]


def test_connections_that_are_missing_of_the_wrong_type_or_not_granted_block_activation(designer, erp, tmp_path):
    designer.api.put("/connections/out", {"type": "folder", "name": "Out", "path": str(tmp_path)})
    html = designer.load(READ | {"connection": "out"}, READ | {"id": "b", "connection": "gone"}, READ | {"id": "c"})
    assert "“Out” is a connection of the type Folder, and its step needs Database." in html
    assert "There is no connection “gone”" in html
    assert "Not ready to activate" in designer.ask("activate")

    developer = Designer(signed_in(add_user("bob", Role.DEVELOPER)), designer.api)
    assert "You may not use the connection “ERP”" in developer.open("steps.2")
    assert "Choose a database that you may use" in developer.ask("query", step="steps.2")
    designer.load(READ)
    assert "Activate Integration" in designer.ask("activate")


def test_only_builders_open_the_designer(designer):
    designer.load()
    operator = Designer(signed_in(add_user("cy", Role.USER)), designer.api)
    operator.open()
    assert operator.status == 403


def test_a_preset_is_named_after_its_service(designer):
    designer.load()
    designer.act("add", {"step": "http:Salesforce: a query"}, to="steps.0")
    assert designer.steps[0]["id"] == "salesforce"
