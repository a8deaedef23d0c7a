"""One plain line on what a step does. A step that has no sentence here, or is not filled in, shows its summary."""

import re
from collections.abc import Collection, Mapping
from string import Formatter
from typing import Any, NamedTuple

from console.connections.models import Connection
from console.flows.fields import FormField, Kind
from console.flows.records.results import SIDES
from console.flows.records.values import as_text
from console.integrations.designer.conditions import rows_of
from console.integrations.designer.field_refs import StepNames, mention, pieces
from console.integrations.designer.step_tree import StepNode
from console.integrations.designer.typed_formulas import as_typed, is_formula
from console.integrations.models import Integration
from console.tables.models import Table

# What is between [ and ] is said only if its fields are filled in.
SENTENCES = {
    "sql_query": "Reads {sql} from {connection}",
    "sql_write": "Writes the records of {from} to the table {table} in {connection}[, matching on {key}]",
    "sql_execute": "Runs a statement in {connection}",
    "http": "Calls {connection}[ at {path}][ for the records of {from}]",
    "read_files": "Reads [{content}][{pattern} from {connection}][, decrypted with {pgp}]",
    "read_table": "Reads the table {table}",
    "write_file": "Writes the records of {from} to {path}[ in {connection}][, encrypted with {pgp}]",
    "pack": "Packs the files of {files} as {path}[ in {connection}][, encrypted with {pgp}]",
    "save_file": "Saves {content} as {path}[ in {connection}][, encrypted with {pgp}]",
    "copy_files": "Copies {pattern} from {connection} to {to}",
    "map": "Gives each record of {from} the fields {fields}",
    "filter": "Keeps records of {from} where {where}",
    "sort": "Sorts the records of {from} by {by}",
    "expand": "Makes a record for each item of {field} in {from}",
    "lookup": "Adds fields of {in} to {from}, matching on {match}[, as the list {into}]",
    "combine": "Puts together the records of {from}",
    "summarize": "Works out {totals} of {from}[ for each {by}]",
    "only_changed": "Passes on what is new or changed in {from}, by {key}",
    "for_each": "For each record of {from}",
    "repeat": "Repeats until {until}",
    "transaction": "Saves all of this to {connection}, or none of it",
    "if": "If {condition}",
    "assign": "Sets {parameter} to {value}",
    "message": "Logs “{text}”",
    "notify": "Sends “{text}” with {connection}",
    "run_integration": "Runs {integration} afterwards",
    "stop": "Ends the run as {outcome}[: {text}]",
}
PARAMETER_TYPES = {
    "text": "Text",
    "number": "Number",
    "boolean": "Yes or no",
    "datetime": "Date and time",
    "file": "File to upload",
}
MAX_NAMED = 4
_OF_STEPS = (Kind.SOURCE, Kind.SOURCES, Kind.FILE, Kind.FILES)


class DisplayNames(NamedTuple):
    """The names of connections, integrations and steps, by the codes and ids that steps hold."""

    connections: Mapping[str, str]
    integrations: Mapping[str, str]
    tables: Mapping[str, str]
    steps: StepNames

    @classmethod
    def used_in(cls, nodes: Collection[StepNode]) -> "DisplayNames":
        def codes(kind: Kind) -> set[str]:
            return {node.step.get(field.name, "") for node in nodes for field in node.fields(kind)}

        return cls(
            dict(Connection.objects.filter(code__in=codes(Kind.CONNECTION)).values_list("code", "name")),
            dict(Integration.objects.filter(code__in=codes(Kind.INTEGRATION)).values_list("code", "name")),
            dict(Table.objects.filter(code__in=codes(Kind.KEPT_TABLE)).values_list("code", "name")),
            {node.id: node.name for node in nodes},
        )


def describe(node: StepNode, names: DisplayNames) -> str:
    names = names._replace(steps={id: mention(name) for id, name in names.steps.items()})
    words = {
        field.name: _in_brief(names, field, node.step.get(field.name, field.default)) for field in node.model.form()
    }

    def filled(sentence: str) -> bool:
        return all(words.get(name) for _, name, _, _ in Formatter().parse(sentence) if name)

    sentence = re.sub(r"\[(.*?)\]", lambda part: part[1] * filled(part[1]), SENTENCES.get(node.step["type"], ""))
    return sentence.format_map(words) if "{" in sentence and filled(sentence) else node.model.summary


def in_words(field: FormField, value: Any, names: DisplayNames) -> str:
    """One value, whole, as the step's form shows it."""
    if field.kind in (Kind.CHOICE, Kind.GROUP) or (value is None and field.labels):
        return field.label_of(value)
    if value is None or value == "":
        return ""
    match field.kind:
        case Kind.CONNECTION:
            return names.connections.get(value) or value
        case Kind.KEPT_TABLE:
            return names.tables.get(value) or value
        case Kind.INTEGRATION:
            return names.integrations.get(value) or value
        case kind if kind in _OF_STEPS and isinstance(value, str):
            return source_label(value, names.steps)
        case Kind.BOOLEAN:
            return "Yes" if value else "No"
        case Kind.CONDITION if rows := rows_of(value):
            return rows.words(names.steps)
        case Kind.CONDITION | Kind.TEMPLATE | Kind.MAPPING if is_formula(typed := as_typed(as_text(value))):
            return typed
        case Kind.TEMPLATE | Kind.MAPPING:
            return "".join(
                f"‹{label}›" if (label := each.label(names.steps)) else each.text for each in pieces(as_text(value))
            )
    return as_text(value)


def _in_brief(names: DisplayNames, field: FormField, value: Any) -> str:
    if not value or field.kind is Kind.STEPS:
        return ""
    if isinstance(value, list | dict):
        value = [source_label(each, names.steps) for each in value] if field.kind in _OF_STEPS else value
        items = [str(next(iter(item.values()), "")) if isinstance(item, dict) else str(item) for item in value]
        more = f" and {len(items) - MAX_NAMED} more" if len(items) > MAX_NAMED else ""
        return ", ".join(items[:MAX_NAMED]) + more
    match field.kind:
        case Kind.SQL:
            table = re.search(r"(?i)\bfrom\s+([^\s(),;]+)", value)
            return re.sub(r'["`\[\]]', "", table[1]) if table else "rows"
        case Kind.CONDITION:
            return rows.words(names.steps) if (rows := rows_of(value)) else _condition(value)
        case Kind.TEMPLATE:
            if is_formula(typed := as_typed(text := getattr(value, "source", value))):
                return typed
            return "".join(
                f"‹{each.label(names.steps) or '…'}›" if each.is_expression else each.text for each in pieces(text)
            )
        case Kind.CONNECTION | Kind.INTEGRATION | Kind.SOURCE | Kind.FILE:
            return in_words(field, value, names)
    return str(value)


def _condition(text: str) -> str:
    return typed[1:] if is_formula(typed := as_typed(text, is_bare=True)) else "its expression holds"


def source_label(source: str, steps: StepNames) -> str:
    id, _, side = source.partition(".")
    return f"{steps.get(id, id)} ({SIDES[side]})" if side in SIDES else steps.get(id, source)
