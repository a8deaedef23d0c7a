"""Writes a query from a table and its columns, with all that it takes to read only what has changed."""

from console.connections.catalog import TableDescription
from console.flows.fields import Kind
from console.integrations.changed_rows import PARAMETER, ChangedRowsQuery, last_run_parameter, remembering_step, select
from console.integrations.designer import arranging, field_refs, inferred_fields
from console.integrations.designer.draft import Draft
from console.integrations.designer.field_refs import Pick
from console.integrations.designer.naming import free_name, name_for, rename_step
from console.integrations.designer.step_paths import StepPath

_KINDS = {"text": "text", "boolean": "boolean", "datetime": "time", "date": "time"}
_KINDS |= dict.fromkeys(["integer", "decimal", "float"], "number")


def can_build(place: StepPath) -> bool:
    return place.model.gives_records and bool(place.fields(Kind.SQL))


def build(
    draft: Draft,
    place: StepPath,
    name: str,
    table: TableDescription,
    columns: list[str],
    changes: ChangedRowsQuery | None,
) -> StepPath:
    """Doing it again replaces what it made before."""
    step = place.step
    if "sql" not in step and place.id.startswith(name_for(place.model.title)):
        rename_step(draft, place, free_name(name.rpartition(".")[2].lower(), draft.step_names))
    step["sql"] = select(table, columns, changes)
    wanted = {*columns, *(changes.key if changes else ())}
    chosen = [column for column in table.columns if column.name in wanted]
    if changes:
        _read_changes(draft, place, table, changes)
    else:
        _read_everything(draft, place)
    inferred_fields.note(draft, place.id, {(column.name,): _KINDS.get(column.kind, "") for column in chosen})
    draft.save()
    return draft.holding(step)


def since(place: StepPath) -> Pick | None:
    """The parameter and look-back that the query reads from, if it reads only changes."""
    pick = field_refs.from_template(str(place.step.get("bind", {}).get("since", "")))
    return pick if pick and pick.path[:1] == ("params",) else None


def holder(draft: Draft, place: StepPath) -> StepPath | None:
    """The step that holds back what the look-back reads for a second time."""
    return next(
        (each for each in draft.places if each.step["type"] == "only_changed" and each.source == place.id), None
    )


def _assigner(draft: Draft, parameter: str) -> StepPath | None:
    return next((each for each in draft.places if each.given(Kind.PARAMETER) == parameter), None)


def _read_changes(draft: Draft, place: StepPath, table: TableDescription, changes: ChangedRowsQuery) -> None:
    earlier = since(place)
    name = earlier.path[1] if earlier else free_name(PARAMETER, draft.parameter_names)
    if name not in draft.parameters:
        draft.document["parameters"].append(last_run_parameter(name))
    place.step["bind"] = changes.bind(table, name)
    if holding := holder(draft, place):
        holding.step["key"] = changes.key
    else:
        id = free_name("changed", draft.step_names)
        arranging.redirect(draft.places, place.id, id)
        place.siblings.insert(place.index + 1, changes.only_changed_step(id, place.id))
    if not _assigner(draft, name):
        place.siblings.append(remembering_step(free_name("remember", draft.step_names), name))


def _read_everything(draft: Draft, place: StepPath) -> None:
    if earlier := since(place):
        if holding := holder(draft, place):
            arranging.take_out(draft, holding)
        if assigner := _assigner(draft, earlier.path[1]):
            arranging.take_out(draft, assigner)
    place.step.pop("bind", None)
