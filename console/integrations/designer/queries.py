"""Writes a query from a table and its columns, with all that it takes to read only what has changed."""

from typing import NamedTuple

from console.flows.fields import Kind
from console.integrations.designer import arranging, findings, picks
from console.integrations.designer.catalog import Table
from console.integrations.designer.draft import Draft
from console.integrations.designer.naming import free_name, rename_step
from console.integrations.designer.picks import Pick
from console.integrations.designer.places import Place
from console.times import EPOCH, iso

LOOK_BACK_MINUTES = 5
# A column without a time of day says midnight for a change made up to a day later, in any zone.
EXTRA_DAYS_FOR_DATES = 2
_KINDS = {"text": "text", "boolean": "boolean", "datetime": "time", "date": "time"}
_KINDS |= dict.fromkeys(["integer", "decimal", "float"], "number")


class Changes(NamedTuple):
    stamp: str  # the column that says when a row was last changed
    key: list[str]
    minutes: int = LOOK_BACK_MINUTES


def can_build(place: Place) -> bool:
    return place.model.gives_records and bool(place.fields(Kind.SQL))


def build(draft: Draft, place: Place, name: str, table: Table, columns: list[str], changes: Changes | None) -> Place:
    """Doing it again replaces what it made before."""
    step, quote = place.step, table.quoted_columns
    if "sql" not in step and place.id.startswith(step["type"]):
        rename_step(draft, place, free_name(name.rpartition(".")[2].lower(), draft.by_id))
    wanted = {*columns, *(changes.key if changes else ())}
    chosen = [column for column in table.columns if column.name in wanted]
    order = changes.key if changes else [column.name for column in chosen if column.primary_key]
    lines = [f"select {', '.join(quote[column.name] for column in chosen)}", f"from {table.quoted}"]
    if changes:
        # A row with no stamp would never be read. It is read each time, and held back once it has been delivered.
        lines.append(f"where {quote[changes.stamp]} >= :since or {quote[changes.stamp]} is null")
    if order:
        lines.append(f"order by {', '.join(quote[each] for each in order)}")
    step["sql"] = "\n".join(lines)
    if changes:
        has_time = any(each.name == changes.stamp and each.kind == "datetime" for each in table.columns)
        _read_changes(draft, place, changes, has_time)
    else:
        _read_everything(draft, place)
    findings.note(draft, place.id, {(column.name,): _KINDS.get(column.kind, "") for column in chosen})
    draft.save()
    return draft.holding(step)


def since(place: Place) -> Pick | None:
    """The parameter and look-back that the query reads from, if it reads only changes."""
    pick = picks.from_template(str(place.step.get("bind", {}).get("since", "")))
    return pick if pick and pick.path[:1] == ("params",) else None


def holder(draft: Draft, place: Place) -> Place | None:
    """The step that holds back what the look-back reads for a second time."""
    return next(
        (each for each in draft.places if each.step["type"] == "only_changed" and each.source == place.id), None
    )


def _assigner(draft: Draft, parameter: str) -> Place | None:
    return next((each for each in draft.places if each.given(Kind.PARAMETER) == parameter), None)


def _read_changes(draft: Draft, place: Place, changes: Changes, has_time: bool) -> None:
    earlier = since(place)
    name = earlier.path[1] if earlier else free_name("lastRunTime", draft.parameters)
    if name not in draft.parameters:
        parameter = {"name": name, "type": "datetime", "default": iso(EPOCH)}
        draft.document["parameters"].append(parameter | {"description": "When the last successful run started"})
    look_back = [("minutes", str(changes.minutes)), *([] if has_time else [("days", str(EXTRA_DAYS_FOR_DATES))])]
    place.step["bind"] = {"since": Pick(picks.reference("params", name), "", tuple(look_back)).template()}
    if holding := holder(draft, place):
        holding.step["key"] = changes.key
    else:
        id = free_name("changed", draft.by_id)
        arranging.redirect(draft.places, place.id, id)
        place.siblings.insert(place.index + 1, {"id": id, "type": "only_changed", "from": place.id, "key": changes.key})
    if not _assigner(draft, name):
        id = free_name("remember", draft.by_id)
        place.siblings.append({"id": id, "type": "assign", "parameter": name, "value": "{{ run.started_at }}"})


def _read_everything(draft: Draft, place: Place) -> None:
    if earlier := since(place):
        if holding := holder(draft, place):
            arranging.take_out(draft, holding)
        if assigner := _assigner(draft, earlier.path[1]):
            arranging.take_out(draft, assigner)
    place.step.pop("bind", None)
