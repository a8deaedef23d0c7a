"""Turns the posted form into choices.

The form says what it was drawn for. Answers about another sheet, other columns or another table give way to a new
proposal, so each part is read only once those before it are settled.
"""

from collections.abc import Mapping
from hashlib import sha256
from typing import Any

from django.http import QueryDict

from console.accounts.models import User
from console.common.errors import Invalid, Problem
from console.common.validation import parse
from console.uploads.models import Upload
from schedules.gallery.from_file.profile import FileLayout
from schedules.gallery.from_file.proposal import Choices, Proposal

NEW_TABLE = "(new)"
PLAIN = ("name", "to", "connection", "format", "later", "folder", "pattern")


def proposal_from(answers: QueryDict, upload: Upload, user: User) -> tuple[Proposal, list[Problem]]:
    """With the faults of any answers that can't be read, for which it goes on proposing."""
    given: dict[str, Any] = {name: answers[name] for name in PLAIN if answers.get(name, "").strip()}
    given["layout"] = {name: answers[name] for name in FileLayout.model_fields if answers.get(name)}
    given["load"] = answers.get("load", "False") != "False" or "later" not in answers
    if answers.get("sheet") != answers.get("sheet_seen"):
        given["layout"].pop("header_row", None)

    def so_far() -> Proposal:
        return Proposal(upload, _readable(given)[0], user)

    if given.get("connection") not in so_far().targets:  # it was chosen for the other kind of target
        given["connection"] = None
    if answers.get("target_seen", "").startswith(_connection_mark(proposal := so_far())):
        if answers.get("table") == NEW_TABLE:
            given["new_table"] = answers.get("new_table", "").strip() or proposal.new_table
        else:
            given["table"] = answers.get("table") or None
    if answers.get("columns_seen") == columns_mark(proposal := so_far()):
        columns = list(enumerate(proposal.columns))
        given["types"] = {name: answers.get(f"type.{at}", "") for at, name in columns}
        if answers.get("target_seen") == target_mark(proposal) and "into.0" in answers:
            given["into"] = {name: answers.get(f"into.{at}", "") for at, name in columns}
            given["key"] = [name for at, name in columns if f"key.{at}" in answers]
    return so_far(), _readable(given)[1]


def columns_mark(proposal: Proposal) -> str:
    return sha256(repr([proposal.profile.sheet, *proposal.columns]).encode()).hexdigest()[:16]


def target_mark(proposal: Proposal) -> str:
    return _connection_mark(proposal) + proposal.table


def _connection_mark(proposal: Proposal) -> str:
    return f"{proposal.target.code if proposal.target else ''}/"


def _readable(given: Mapping[str, Any]) -> tuple[Choices, list[Problem]]:
    try:
        return parse(Choices, given), []
    except Invalid as refusal:
        faulty = {problem.field.partition(".")[0] for problem in refusal.problems}
        return parse(Choices, {name: value for name, value in given.items() if name not in faulty}), refusal.problems
