from console.accounts.roles import Role
from console.integrations.designer import undoing
from console.integrations.designer.models import EarlierDraft
from tests.designer.conftest import READ, Designer
from tests.support.clients import add_user, signed_in

SAY = {"id": "say", "type": "message", "text": "One"}
SOME = {"id": "some", "type": "filter", "from": "read", "where": "row.id > 1"}


def test_every_kind_of_change_is_undone_and_redone_in_order(designer, erp):
    designer.load(READ, SOME, SAY, at="steps.2")
    drafts = [designer.stored.draft]
    for change in [
        lambda: designer.change({"step.text": "Two"}),
        lambda: designer.act("add", {"step": "sort"}, to="steps.1"),
        lambda: designer.act("move", step="steps.3", to="steps.0"),
        lambda: designer.act("duplicate", step="steps.0"),
        lambda: designer.act("remove", step="steps.3"),
        lambda: designer.open("parameters") and designer.change(do="add"),
        lambda: designer.open() and designer.change({"name": "Renamed"}),
    ]:
        change()
        designer.change()  # which changes nothing, and so is nothing to undo
        drafts.append(designer.stored.draft)
    assert [designer.act("undo") and designer.stored.draft for _ in drafts[1:]] == drafts[-2::-1]
    assert "Nothing to undo" in designer.act("undo")
    assert [designer.act("redo") and designer.stored.draft for _ in drafts[1:]] == drafts[1:]
    assert "Nothing to redo" in designer.act("redo")
    assert designer.api.get("/audit/verify")["faults"] == []


def test_undo_says_what_it_undid_and_opens_it(designer, erp):
    designer.load(READ, SAY | {"name": "Greet"})
    designer.act("remove", step="steps.1")
    assert "Undone: Removed the step “Greet” (Message)." in designer.act("undo")
    assert designer.form.values["at"] == ["steps.1"]


def test_a_new_change_ends_redo_and_the_history_is_bounded(designer, monkeypatch):
    monkeypatch.setattr(undoing, "MAX_CHANGES", 2)
    designer.load(SAY, at="steps.0")
    for text in ("Two", "Three", "Four"):
        designer.change({"step.text": text})
    assert EarlierDraft.objects.count() == 2
    designer.act("undo", at="steps.0")
    designer.change({"step.text": "Five"})
    assert "Nothing to redo" in designer.act("redo")
    assert [designer.act("undo") and designer.steps[0]["text"] for _ in range(3)] == ["Three", "Two", "Two"]


def test_a_second_tab_undoes_nothing_that_it_has_not_seen(designer):
    designer.load(SAY, at="steps.0")
    designer.change({"step.text": "Two"})
    second = Designer(designer.client, designer.api)
    second.open("steps.0")
    second.change({"step.text": "Three"})
    assert "You have changed this integration elsewhere" in designer.act("undo")
    designer.open()
    assert [designer.act(each) and designer.steps[0]["text"] for each in ("undo", "redo")] == ["Two", "Three"]


def test_nobody_undoes_what_was_saved_by_another_person_or_a_program(designer):
    designer.load(SAY, at="steps.0")
    designer.change({"step.text": "Two"})
    bob = Designer(signed_in(add_user("bob", Role.DEVELOPER)), designer.api)
    bob.open("steps.0")
    assert "Nothing to undo" in bob.act("undo", at="steps.0")
    bob.change({"step.text": "Bob's"})
    assert "Nothing to undo" in (designer.open() and designer.act("undo"))
    designer.load(SAY | {"text": "A program's"})
    assert "Nothing to undo" in (bob.open() and bob.act("undo"))
    assert designer.steps[0]["text"] == "A program's"
