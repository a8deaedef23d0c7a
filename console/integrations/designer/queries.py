"""Writes a query from a table and its columns, with all that it takes to read only what has changed."""

from console.connections.catalog import TableDescription
from console.flows.fields import Kind
from console.integrations.changed_rows import PARAMETER, ChangedRowsQuery, last_run_parameter, remembering_step, select
from console.integrations.designer import arranging, field_refs
from console.integrations.designer.draft import Draft
from console.integrations.designer.field_refs import FieldRef
from console.integrations.designer.naming import free_label, free_name, new_identity, rename_step
from console.integrations.designer.step_tree import StepNode

_KINDS = {"text": "text", "boolean": "boolean", "datetime": "time", "date": "time"}
_KINDS |= dict.fromkeys(["integer", "decimal", "float"], "number")


def can_build(node: StepNode) -> bool:
    return node.model.gives_records and bool(node.fields(Kind.SQL))


def build(
    draft: Draft,
    node: StepNode,
    name: str,
    table: TableDescription,
    columns: list[str],
    changes: ChangedRowsQuery | None,
) -> StepNode:
    """Writes the step's query, and replaces any steps that an earlier build added."""
    step = node.step
    if "sql" not in step and node.name.startswith(node.title):
        rename_step(draft, node, free_label(f"Read {name.rpartition('.')[2]}", draft.names.values()))
    step["sql"] = select(table, columns, changes)
    wanted = {*columns, *(changes.key if changes else ())}
    chosen = [column for column in table.columns if column.name in wanted]
    if changes:
        _read_changes(draft, node, table, changes)
    else:
        _read_everything(draft, node)
    draft.inferred.note(node.id, {(column.name,): _KINDS.get(column.kind, "") for column in chosen})
    draft.save()
    return draft.node_of(step)


def since(node: StepNode) -> FieldRef | None:
    """The parameter and look-back that the query reads from, if it reads only changes."""
    ref = field_refs.from_template(str(node.step.get("bind", {}).get("since", "")))
    return ref if ref and ref.path[:1] == ("params",) else None


def only_changed_step(draft: Draft, node: StepNode) -> StepNode | None:
    """The step that holds back what the look-back reads for a second time."""
    return next((each for each in draft.nodes if each.step["type"] == "only_changed" and each.source == node.id), None)


def _assign_step(draft: Draft, parameter: str) -> StepNode | None:
    return next((each for each in draft.nodes if each.given(Kind.PARAMETER) == parameter), None)


def _read_changes(draft: Draft, node: StepNode, table: TableDescription, changes: ChangedRowsQuery) -> None:
    earlier = since(node)
    name = earlier.path[1] if earlier else free_name(PARAMETER, draft.parameter_names)
    if name not in draft.parameters:
        draft.document["parameters"].append(last_run_parameter(name))
    node.step["bind"] = changes.bind(table, name)
    if held := only_changed_step(draft, node):
        held.step["key"] = changes.key
    else:
        new = new_identity(draft, "Only new or changed")
        arranging.redirect(draft.nodes, node.id, new["id"])
        node.siblings.insert(node.index + 1, new | changes.only_changed_step(new["id"], node.id))
    if not _assign_step(draft, name):
        new = new_identity(draft, "Remember the time")
        node.siblings.append(new | remembering_step(new["id"], name))


def _read_everything(draft: Draft, node: StepNode) -> None:
    if earlier := since(node):
        if held := only_changed_step(draft, node):
            arranging.detach(draft, held)
        if assigner := _assign_step(draft, earlier.path[1]):
            arranging.detach(draft, assigner)
    node.step.pop("bind", None)
