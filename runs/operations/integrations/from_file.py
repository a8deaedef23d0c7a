"""Start from a file: takes the file, and turns what was proposed for it into an integration."""

import posixpath
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from hashlib import sha256
from typing import Any, NamedTuple

from django.db import transaction

from console.accounts.models import User
from console.audit import trail
from console.audit.gate import Deferred
from console.common.errors import Invalid, Refusal, existing
from console.common.validation import parse
from console.common.wording import quoted
from console.connections import asking, database_tables
from console.connections.models import Connection
from console.flows.definition import Flow
from console.flows.errors import StepError
from console.flows.parameters import FileValue
from console.flows.program import compile_flow
from console.flows.sql.database import Database
from console.flows.storage.base import Storage
from console.flows.storage.pattern import Glob
from console.flows.uploads import fetched
from console.integrations import activation, deployments, drafts, reserved
from console.integrations.designer.inferred_fields import InferredFields
from console.integrations.models import Deployment
from console.isolation.hosts import shared_state
from console.isolation.tasks import Parent
from console.uploads import store
from console.uploads.models import Upload
from runs.models import Run
from runs.operations import submission
from schedules.gallery.from_file import profile, steps
from schedules.gallery.from_file.proposal import Proposal

GONE = "That file is no longer here. It has been made into an integration, or was left for over a day. Upload it again."


class Made(NamedTuple):
    deployment: Deployment
    run: Run | None = None  # that loads the file
    not_loaded: str = ""  # why the file could not be loaded too, where that was asked for


def receive(file: "store.Sent[Any]", *, by: User) -> Upload:
    profile.format_for(str(file.name))
    store.require_fit({"file": file})
    upload = store.add(file, by=by)
    trail.record(by, "integration.from_file", f"upload {upload.pk}", after={"file": upload.name, "size": upload.size})
    return upload


def waiting(id: int, *, by: User) -> Upload:
    """Only the person who uploaded it can see it."""
    return existing(store.whole().filter(pk=id, by=by, integration_code="").first(), GONE)


def create(proposal: Proposal, *, by: User) -> Made:
    """All that can be checked is checked before a table is created, since that can't be taken back."""
    if problems := list(proposal.problems()):
        raise Invalid.listing(problems)
    reserved.require_free(filter(None, [proposal.folder, proposal.target]))
    if proposal.folder:
        with _blaming("pattern"):
            place = _place_in_folder(proposal)
    flow = compile_flow(parse(Flow, steps.document(proposal))).flow
    if proposal.is_to_database and proposal.target:
        _prepare_table(proposal, proposal.target, by)
    with Deferred() as deferred, transaction.atomic():
        existing(store.whole().select_for_update().filter(pk=proposal.upload.pk, integration_code="").first(), GONE)
        deployment = deployments.find(drafts.add(flow, by=by).code)
        if proposal.target:
            deferred.notes.append("The draft has been added. The file is not loaded: submit it once this is approved.")
            with deferred.part():
                deployment = activation.activate(deployment, activation.Activation(), by=by)
        store.attach(proposal.upload, deployment.integration.code, steps.PARAMETER)
        _note_fields(deployment, proposal)
    if not (proposal.choices.load and (proposal.target or proposal.folder)):
        return Made(deployment)
    try:
        if not proposal.folder:
            files = {steps.PARAMETER: proposal.upload}
            return Made(deployment, submission.submit_stored(deployment, submission.Submission(), files, by=by))
        if asking.in_child(
            _put, proposal.folder, place, proposal.upload.value, chunk=partial(store.chunk, proposal.upload)
        ):
            trail.record(by, "connection.put_file", proposal.folder, after={"file": place})
    except (StepError, Refusal) as fault:
        return Made(deployment, not_loaded=fault.detail or str(fault))
    return Made(deployment)


@contextmanager
def _blaming(field: str) -> Iterator[None]:
    try:
        yield
    except StepError as error:
        raise Invalid.at(field, error.detail or error.message) from None


def _place_in_folder(proposal: Proposal) -> str:
    glob = Glob(proposal.pattern)
    if proposal.choices.load and not glob.takes(proposal.upload.name):
        raise StepError(f"This does not match {quoted(proposal.upload.name)}, which would never be loaded.")
    return posixpath.join(glob.base, proposal.upload.name)


def _prepare_table(proposal: Proposal, database: Connection, by: User) -> None:
    if proposal.table:
        with _blaming("key"):
            asking.ask(database, partial(_check_key, proposal.table, [proposal.into[name] for name in proposal.key]))
    else:
        with _blaming("new_table"):
            database_tables.create(database, proposal.new_table, steps.new_columns(proposal), by=by)


def _note_fields(deployment: Deployment, proposal: Proposal) -> None:
    """So that the designer offers the file's columns before any Try."""
    inferred = InferredFields(deployment.integration)
    inferred.note("files", {(name,): "" for name in proposal.columns})
    inferred.save(["files"])


# In a child


def _check_key(table: str, key: Sequence[str], database: Database) -> None:
    database.checking(table, key)


def _put(parent: Parent, connection: Connection, path: str, value: FileValue) -> bool:
    """False if it is there already, as when it was dropped from that very folder."""
    storage: Storage
    file, control = fetched(value, partial(parent.call, "chunk")), asking.Writing(parent)
    with connection.open(shared_state(parent)) as storage:
        if not (there := storage.find(path)):
            return bool(storage.write(path, file.chunks(), control))
        digest = sha256()
        for chunk in storage.read(there, control):
            digest.update(chunk)
    if digest.hexdigest() != value["sha256"]:
        raise StepError(f"“{connection.name}” already holds another file of that name, which was left as it is.")
    return False
