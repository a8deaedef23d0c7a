"""The tables that a run read, and the rows that it missed in them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import msgspec

from console.accounts.models import User
from console.accounts.roles import Ability
from console.connections import grants
from console.flows.errors import MissingRow
from console.flows.tables.uses import PREFIX
from console.tables import checking, store
from console.tables.models import Table
from runs.failed_records import listing
from runs.failed_records.listing import VisibleItem
from runs.failed_records.models import ItemState
from runs.history.visibility import VisibleRun
from runs.models import Run

MAX_ITEMS_READ = 1000


class TableRead(NamedTuple):
    code: str
    number: int
    table: Table | None  # if that revision is still there
    may_open: bool


class Lack(NamedTuple):
    """A row that a record needed, as things stand now."""

    table: Table
    key: tuple[str, ...]
    is_added: bool
    item_id: int | None = None  # of a failed record that needed it

    @property
    def text(self) -> str:
        return ", ".join(self.key)


def revisions_read(run: Run) -> dict[str, int]:
    return {code: number for step in run.steps for code, number in step.get("tables", {}).items()}


def read_by(run: Run, user: User) -> list[TableRead]:
    numbers = revisions_read(run)
    loaded, found = grants.load_tables([PREFIX + code for code in numbers]), []
    for code, number in numbers.items():
        table = loaded.get(PREFIX + code)
        table = table if table and table.first_number <= number else None
        found.append(
            TableRead(code, number, table, bool(table and user.may(Ability.SEE_VALUES) and table.is_granted(user)))
        )
    return found


def failed_for(run: Run) -> MissingRow | None:
    """The row for lack of which the run itself failed."""
    return next((msgspec.convert(step["missing"], MissingRow) for step in run.steps if step.get("missing")), None)


def lacked_by_run(shown: VisibleRun, user: User) -> list[Lack]:
    """Once each, the rows that the run or its open items lacked."""
    run, missed = shown.run, dict[MissingRow, int | None]()
    if shown.has_values and revisions_read(run) and run.deployment_id:
        if (missing := failed_for(run)) and not shown.made_good_by:
            missed[missing] = None
        items = listing.of_run(run).filter(state=ItemState.OPEN).only("place").order_by("id")
        for item in items[:MAX_ITEMS_READ]:
            if missing := item.where.missing:
                missed.setdefault(missing, item.pk)
    return [lack._replace(item_id=missed[missing]) for missing, lack in _lacks(missed, user).items()]


def lacked_by_items(items: Sequence[VisibleItem], user: User) -> dict[int, Lack]:
    """By the id of each open item that lacked a row."""
    missed = {
        shown.item.pk: missing
        for shown in items
        if shown.has_values and shown.item.state == ItemState.OPEN and (missing := shown.item.where.missing)
    }
    lacks = _lacks(set(missed.values()), user)
    return {pk: lacks[missing]._replace(item_id=pk) for pk, missing in missed.items() if missing in lacks}


def _lacks(missed: Iterable[MissingRow], user: User) -> dict[MissingRow, Lack]:
    """Those that this user could add."""
    missed = list(missed) if user.may(Ability.KEEP_TABLES) else []
    found: dict[MissingRow, Lack] = {}
    for table in grants.load_tables({PREFIX + each.table for each in missed}).values():
        own = [each for each in missed if each.table == table.code and len(each.key) == len(table.layout.key)]
        keys = {each: checking.stored_key(table.layout, each.key) for each in own if table.is_granted(user)}
        there = set(store.current(table).filter(key__in=keys.values()).values_list("key", flat=True))
        found |= {each: Lack(table, each.key, key in there) for each, key in keys.items()}
    return found
