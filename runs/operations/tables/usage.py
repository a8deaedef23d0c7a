"""Which integrations use a table, and which of them a change of its columns would break."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from console.common.losses import Accepted, Loss, Lost
from console.flows.checks.survey import Survey
from console.flows.tables.layout import Layout
from console.flows.tables.uses import PREFIX, TableUse
from console.integrations.models import Deployment, Integration
from console.tables.models import Table
from runs.operations.connections import usage


class Reader(NamedTuple):
    """An integration that uses a table."""

    code: str
    name: str
    active: bool  # in an active version, and not only in the draft
    uses: list[TableUse]  # those of its active versions, if it has any

    @property
    def reads_all(self) -> bool:
        return any(not use.column for use in self.uses)

    @property
    def columns(self) -> list[str]:
        """Those that it looks up."""
        return list(dict.fromkeys(use.column for use in self.uses if use.column))


def counts(codes: Collection[str]) -> dict[str, int]:
    found = usage.uses([PREFIX + code for code in codes])
    return {code: len(found[PREFIX + code]) for code in codes}


def readers(table: Table) -> list[Reader]:
    found = usage.uses([PREFIX + table.code])[PREFIX + table.code]
    drafts = Integration.objects.filter(code__in=[use.code for use in found if not use.active])
    active = Deployment.objects.filter(integration__code__in=[use.code for use in found if use.active])
    versions = active.exclude(version=None).values_list("integration__code", "version__definition")
    uses: dict[str, list[TableUse]] = {use.code: [] for use in found}
    for code, definition in [*drafts.values_list("code", "draft"), *versions]:
        uses[code] += [use for _, _, use in Survey(definition).table_uses if use.code == table.code]
    return [Reader(*use, uses[use.code]) for use in found]


def require_unharmed(table: Table, layout: Layout, accepted: Accepted) -> None:
    """Asks before the columns change under an active integration. A draft's designer shows what it lacks."""
    if layout == table.layout:
        return
    lost = [
        Lost(f"{reader.code}:{harm}".replace(" ", "_"), reader.name, harm)
        for reader in readers(table)
        if reader.active
        for harm in dict.fromkeys(_harms(reader, table.layout, layout))
    ]
    if lost:
        heading = "This may break active integrations"
        remedy = "Change them first, or send break_uses=true."
        Loss(lost, heading, "Change the columns all the same", remedy).raise_unless(accepted)


def _harms(reader: Reader, was: Layout, layout: Layout) -> Iterator[str]:
    new = {column.id: column for column in layout.columns}
    looked_up = [was.find(name) for name in reader.columns]
    for column in was.columns:
        after = new.get(column.id)
        if column.id in was.key_ids and reader.columns and after and after.type != column.type:
            yield f"looks rows up by “{column.name}”, which would become {after.type_label}"
        if column in looked_up or reader.reads_all:
            use = f"{'looks up' if column in looked_up else 'reads'} “{column.name}”, which would"
            if not after or after.name != column.name:
                yield f"{use} be renamed “{after.name}”" if after else f"{use} be deleted"
            if after and after.type != column.type:
                yield f"{use} change from {column.type_label} to {after.type_label}"
    if reader.columns and was.key_ids != layout.key_ids:
        yield f"looks rows up by {' and '.join(f'“{each.name}”' for each in was.key)}, which would no longer be the key"
