"""Writes the reference tables of the docs from the declarations: `python -m console.flows.reference`."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from enum import Enum
from inspect import Parameter, getdoc
from pathlib import Path
from types import SimpleNamespace
from typing import Any, get_args

from pydantic import BaseModel

from console.flows.checks.scopes import parts_of
from console.flows.expressions.business_days import CALENDAR, BusinessCalendar, weekdays
from console.flows.expressions.compiler import FILTER_MODULES
from console.flows.expressions.formulas.compiler import FUNCTION_MODULES
from console.flows.expressions.formulas.library import FUNCTIONS as FORMULA_FUNCTIONS
from console.flows.expressions.library import FILTERS, FUNCTIONS, TESTS, Function, Library
from console.flows.fields import FormField, Kind, form_of
from console.flows.host import RunFacts
from console.flows.records.batches import Objects
from console.flows.records.results import Result
from console.flows.records.store import Records
from console.flows.records.values import as_json, as_text
from console.flows.registry import STEPS
from console.flows.tables.layout import Layout, TableColumn
from console.flows.tables.reading import TABLES, OpenTables, RevisionFacts
from console.flows.templates import Template

_GENERATED = re.compile(r"(<!-- Made by python -m console.flows.reference -->\n).*(<!-- End -->)", re.DOTALL)


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [heads, ["---"] * len(heads), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def steps() -> Iterator[str]:
    yield _table(
        ["Step", "Group", "What it does"],
        ([f"[`{type}`](#{type})", step.group, step.summary] for type, step in STEPS.items()),
    )
    for type, step in STEPS.items():
        parts = ", ".join(f"`{part}`" for part in parts_of(step))
        counts = step.gives_records or step.loops or any(field.kind is Kind.CONNECTION for field in step.form())
        yield f"### {type}\n\n**{step.title}.** {step.summary}" + (f" Later steps can use: {parts}." if counts else "")
        yield _table(["Field", "Holds", "Default", "Meaning"], _field_rows(step, ""))


def _field_rows(model: type[BaseModel], prefix: str) -> Iterator[tuple[str, ...]]:
    for field in form_of(model):
        yield f"`{prefix}{field.name}`", _holds(field), _default(field), f"{field.title}. {field.help}".strip()
        inner = f"{prefix}{field.name}{'.' if field.kind is Kind.GROUP else '.*.'}"
        if len(field.parts) > 1:
            yield from _union_rows(field.parts, inner)
        elif field.parts:
            yield from _field_rows(field.parts[0], inner)


def _union_rows(members: Sequence[type[BaseModel]], prefix: str) -> Iterator[tuple[str, ...]]:
    """The `kind` that chooses a member, then each field once, with the kinds that have it."""
    kinds = {f"`{get_args(member.model_fields['kind'].annotation)[0]}`": member for member in members}
    meanings = " ".join(f"{kind}: {member.model_config.get('title')}." for kind, member in kinds.items())
    yield f"`{prefix}kind`", ", ".join(kinds), "required", meanings
    holders: dict[tuple[str, ...], list[str]] = {}
    for kind, member in kinds.items():
        for row in _field_rows(member, prefix):
            holders.setdefault(row, []).append(kind)
    for (*cells, meaning), having in holders.items():
        yield *cells, meaning if len(having) == len(kinds) else f"For {', '.join(having)}. {meaning}"


def _holds(field: FormField) -> str:
    if field.choices:
        return ", ".join(f"`{_written(choice)}`" for choice in field.choices)
    types = f": {', '.join(field.connection_types)}" if field.connection_types else ""
    return f"{field.kind.replace('_', ' ')}{types}{', for each record' if field.per_record else ''}"


def _default(field: FormField) -> str:
    if field.required:
        return "required"
    text = "" if isinstance(field.default, BaseModel | list | dict) else _written(field.default)
    return text and f"`{text}`"


def _written(value: Any) -> str:
    value = value.source if isinstance(value, Template) else value.value if isinstance(value, Enum) else value
    return as_json(as_text(value))[1:-1]


def expressions() -> Iterator[str]:
    for title, module in FILTER_MODULES.items():
        yield f"### {title}"
        yield _functions(FILTERS, lambda function, name=module.__name__: function.call.__module__ == name)
    yield "### Tests"
    yield _functions(TESTS)
    yield "### Lengths of time"
    yield _functions(FUNCTIONS)


def formulas() -> Iterator[str]:
    for title, module in FUNCTION_MODULES.items():
        own = [each for each in FORMULA_FUNCTIONS.values() if each.call.__module__ == module.__name__]
        rows = ([f"`{each.usage}`", each.meaning, f"`={each.example}`", _result(f"={each.example}")] for each in own)
        yield f"### {title}"
        yield _table(["Function", "Meaning", "Example", "Result"], rows)


def _result(expression: str) -> str:
    return f"`{as_json(Template(f'{{{{ {expression} }}}}').value(_examples()))}`"


def _functions(library: Library, wanted: Callable[..., bool] = bool) -> str:
    rows = []
    for name, function in library.items():
        if name == function.name and wanted(function):
            usage = _usage(function, library is not FUNCTIONS)
            rows.append([f"`{usage}`", getdoc(function.call) or "", f"`{function.example}`", _result(function.example)])
    return _table([library.noun.capitalize(), "Meaning", "Example", "Result"], rows)


def _usage(function: Function, has_subject: bool) -> str:
    arguments = [
        each.name if each.default is Parameter.empty else f"[{each.name}]"
        for each in list(function.signature.parameters.values())[has_subject:]
    ]
    return f"{function.name}({', '.join(arguments)})" if arguments else function.name


class _ExampleTables:
    def table(self, code: str) -> RevisionFacts:
        return RevisionFacts(1, code, code, 1, 1, Layout((TableColumn("1", "Code"), TableColumn("2", "Name")), ("1",)))

    def table_rows(self, revision: RevisionFacts, after: int | None) -> list[tuple[int, str]]:
        return [(1, '{"1": "DE", "2": "Germany"}')]


def _examples() -> Any:
    now, before = datetime(2027, 1, 31, 9, 30, tzinfo=UTC), datetime(2027, 1, 30, 21, 30, tzinfo=UTC)
    orders = Records()
    orders.add(Objects([{"name": "Acme", "amount": 10}, {"name": "Birch", "amount": 32}]))
    run = RunFacts(1, 1, now, now, before, before, business_date=now.date())
    names = {"run": run, "orders": Result.of(orders), CALENDAR: BusinessCalendar(weekdays)}
    names[TABLES] = OpenTables(_ExampleTables())
    row = {"Name": "Ann Lee", "Country": "DE", "Qty": "3", "Unit price": "10.5", "Date": "2027-01-29"}
    return SimpleNamespace(names=names, row=Objects([row]))


PAGES = {"steps.md": steps, "expressions.md": expressions, "formulas.md": formulas}


def rewritten(page: Path) -> str:
    reference = "\n\n".join(PAGES[page.name]())
    return _GENERATED.sub(lambda marks: f"{marks[1]}\n{reference}\n\n{marks[2]}", page.read_text("utf-8"))


if __name__ == "__main__":
    for name in PAGES:
        path = Path("docs/reference", name)
        path.write_text(rewritten(path), "utf-8")
