"""Writes the audit trail. Record a change inside its own transaction, so that neither stands without the other."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime
from typing import Any, NamedTuple, Protocol

from django.contrib.auth.base_user import AbstractBaseUser

from console.audit import chain
from console.audit.models import Entry, Pending
from console.db.optimistic_locking import Snapshot

# No user name starts with a bracket.
COMMAND_LINE = "(command line)"
STRANGER = "(not signed in)"
SYSTEM = "(Tickwell)"
PROVIDER = "(single sign-on)"
NOT_USERS = [COMMAND_LINE, STRANGER, SYSTEM, PROVIDER]

LONGEST_TARGET = 300


class Origin(Protocol):
    """The request being served, which entries name without every function passing it along."""

    address: str

    def caller(self) -> tuple[str, str] | None:
        """The signed-in user's name, and the method and path that they asked for."""


current_origin: ContextVar[Origin | None] = ContextVar("current_origin", default=None)


class Recorded(NamedTuple):
    """An event, with the object that it is about."""

    event: Pending
    target: object


Witness = Callable[[Recorded], None]
current_witness: ContextVar[Witness | None] = ContextVar("current_witness", default=None)


@contextmanager
def witnessed(witness: Witness) -> Iterator[None]:
    """Shows the witness each entry that the block records. This is how approval learns what an operation does."""
    token = current_witness.set(witness)
    try:
        yield
    finally:
        current_witness.reset(token)


def record(
    by: AbstractBaseUser | None,
    action: str,
    target: object,
    *,
    before: Mapping[str, Any] | None = None,
    after: Mapping[str, Any] | None = None,
) -> None:
    """Adds an entry, such as `user.lock`, with the fields that differ. `by` is None on the command line."""
    new = event(by.get_username() if by else COMMAND_LINE, action, target, before=before, after=after)
    if witness := current_witness.get():
        witness(Recorded(new, target))
    chain.add(new)


def event(
    actor: str,
    action: str,
    target: object,
    *,
    before: Mapping[str, Any] | None = None,
    after: Mapping[str, Any] | None = None,
) -> Pending:
    before, after, origin = before or {}, after or {}, current_origin.get()
    return Pending(
        actor=actor,
        address=origin.address[:45] if origin else "",
        action=action,
        target=str(target)[:LONGEST_TARGET],
        changes={
            field: {"before": before.get(field), "after": after.get(field)}
            for field in {**before, **after}
            if before.get(field) != after.get(field)
        },
    )


def last_edit(snapshot: Snapshot, since: datetime | None = None) -> Entry | None:
    entries = Entry.objects.filter(action__in=snapshot.actions, target=snapshot.target)
    return (entries.filter(at__gte=since) if since else entries).last()
