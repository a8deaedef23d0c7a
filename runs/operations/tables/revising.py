"""How every change of a table is stored.

It is worked out before the lock is taken, since on SQLite that lock holds up every writer, and so due times. Only if
the table has changed meanwhile is it worked out again, under the lock.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from django.db import IntegrityError, transaction

from console.accounts.granting import Grants
from console.accounts.models import User
from console.accounts.roles import Ability
from console.audit import trail
from console.common.errors import Conflict, Forbidden
from console.common.losses import Accepted
from console.db.optimistic_locking import Seen
from console.flows.tables.layout import Layout
from console.tables import revisions, store
from console.tables.changes import NewVersion
from console.tables.models import Table
from console.tables.revisions import Prepared
from runs.dashboard import attention
from runs.operations.tables import usage


class RevisionPlan(NamedTuple):
    changes: Sequence[NewVersion]
    layout: Layout | None = None  # None if the columns stay
    note: str = ""
    grants: Grants | None = None  # None if they stay


def revise(
    find: Callable[[], Table],
    plan: Callable[[Table], RevisionPlan],
    *,
    by: User,
    seen: Seen = None,
    accepted: Accepted = False,
) -> Table:
    """`find` reads the table, or makes an unsaved one. `plan` may set its fields, and stores nothing."""

    def prepare(table: Table) -> tuple[Prepared | None, Grants | None]:
        store.snapshot(table).require(seen)
        changes, layout, note, grants = plan(table)
        return revisions.prepare(table, layout or table.layout, changes, by=by.username, note=note), grants

    table = find()
    basis = table.code, store.snapshot(table).content
    prepared, grants = prepare(table)
    with transaction.atomic():
        store.lock(table.code)
        locked = find()
        before = store.snapshot(locked).content
        if (locked.code, before) != basis:
            prepared, grants = prepare(table := locked)
        if before and prepared:
            usage.require_unharmed(table, prepared.revision.layout, accepted)
        try:
            revisions.write(table, prepared)
        except IntegrityError:
            raise taken(table.code) from None
        if grants:
            _grant(table, grants, by, is_new=not before)
        if (after := table.audited()) != before:
            what = {"what changed": table.revision.summary} if prepared and table.revision.counts else {}
            trail.record(by, "table.change" if before else "table.add", table, before=before or {}, after=after | what)
    return table


def taken(code: str) -> Conflict:
    return Conflict.at("code", f"There is already a table with the code “{code}”.")


def _grant(table: Table, grants: Grants, by: User, *, is_new: bool) -> None:
    """Whoever adds a table chooses who else may use it. After that, it is for an administrator to say."""
    before = table.granted_to()
    attention.expire_cleared_blocks()
    table.grant(grants)
    if not table.is_granted(by):
        table.grant(Grants(roles=grants.roles, users=[*grants.users, by.username]))
    if not (is_new or by.may(Ability.ADMINISTER) or table.granted_to() == before):
        raise Forbidden("Only an administrator can change who may use a table.")
