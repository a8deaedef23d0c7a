"""Writes many rows in one statement.

Django's bulk_create sends SQLite a few dozen rows at a time, and bulk_update builds a CASE for every cell. Each extra
statement gives up the GIL while the database is locked, which beside a busy flow can take milliseconds to get back.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import chain
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Field, Model
from django.db.models.base import ModelState

from console.db.slices import sliced
from console.fields import JSONTextField

MAX_VALUES = 30_000  # SQLite takes 32,766 in a statement

M = TypeVar("M", bound=Model)


class _Chunk(NamedTuple):
    cells: list[str]  # the SQL for each field's value
    table: str  # the VALUES list, whose first column is a key
    parameters: list[Any]


def unsaved(model: type[M], **values: Any) -> M:
    """The same as `model(**values)`, whose time would be a third of what it takes to fire a schedule."""
    row, (constants, factories) = model.__new__(model), _defaults(model)
    vars(row).update(constants, _state=ModelState(), **{name: make() for name, make in factories.items()})
    for name, value in values.items():
        if name in vars(row):
            vars(row)[name] = value
        else:
            setattr(row, model._meta.get_field(name).name, value)
    return row


def insert(rows: Sequence[Model]) -> None:
    """Inserts the rows in order, and gives each its id."""
    if not rows:
        return
    meta = rows[0]._meta
    fields = [field for field in meta.concrete_fields if not field.primary_key]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    ids: list[int] = []
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        for cells, table, parameters in _chunks(rows, range(len(rows)), fields):
            select = f"SELECT {', '.join(cells)} FROM {table} ORDER BY v.column1"
            cursor.execute(f'INSERT INTO "{meta.db_table}" ({columns}) {select} RETURNING id', parameters)
            ids += sorted(pk for (pk,) in cursor.fetchall())
    for row, pk in zip(rows, ids, strict=True):
        row.pk, row._state.adding, row._state.db = pk, False, DEFAULT_DB_ALIAS


def insert_values(model: type[Model], names: Sequence[str], rows: Sequence[Sequence[Any]], **shared: Any) -> None:
    """Inserts plain text and numbers, in order. With no instances to make and no ids to fetch, it is twice as quick."""
    meta, lead = model._meta, list(shared.values())
    fields: list[Any] = [meta.get_field(name) for name in [*shared, *names]]
    columns, marks = ", ".join(f'"{field.column}"' for field in fields), f"({', '.join(['%s'] * len(fields))})"
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        for some in sliced(list(rows), MAX_VALUES // len(fields)):
            values: list[Any] = []
            for row in some:
                values += *lead, *row
            cursor.execute(f'INSERT INTO "{meta.db_table}" ({columns}) VALUES {", ".join([marks] * len(some))}', values)


def update(rows: Sequence[Model], names: Sequence[str]) -> None:
    """Saves the named fields of each row. An unknown name raises FieldDoesNotExist."""
    if not rows:
        return
    meta = rows[0]._meta
    fields: list[Any] = [meta.get_field(name) for name in names]
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        for cells, table, parameters in _chunks(rows, list(map(attrgetter(meta.pk.attname), rows)), fields):
            changes = ", ".join(f'"{field.column}" = {cell}' for field, cell in zip(fields, cells, strict=True))
            cursor.execute(
                f'UPDATE "{meta.db_table}" SET {changes} FROM {table} WHERE "{meta.pk.column}" = v.column1', parameters
            )


def _chunks(rows: Sequence[Model], keys: Sequence[int], fields: "list[Field[Any, Any]]") -> Iterator[_Chunk]:
    """A value that all the rows share, as most do in a burst of runs, is sent once."""
    database, size = connections[DEFAULT_DB_ALIAS], MAX_VALUES // (len(fields) + 1)
    for start in range(0, len(rows), size):
        cells, shared, varying = [], [], [keys[start : start + size]]
        for field in fields:
            column = _column(rows[start : start + size], field, database)
            if column.count(column[0]) == len(column):
                shared.append(column[0])
                cells.append(_typed(field).format("%s"))
            else:
                varying.append(column)
                cells.append(_typed(field).format(f"v.column{len(varying)}"))
        marks = ", ".join([f"({', '.join(['%s'] * len(varying))})"] * len(varying[0]))
        yield _Chunk(cells, f"(VALUES {marks}) v", [*shared, *chain.from_iterable(zip(*varying, strict=True))])


def _column(rows: Sequence[Model], field: "Field[Any, Any]", database: Any) -> list[Any]:
    values = list(map(attrgetter(field.attname), rows))
    if isinstance(field, JSONTextField):
        return list(map(field.get_prep_value, values))
    stored = {value: field.get_db_prep_value(value, database) for value in set(values)}
    return list(map(stored.__getitem__, values))


@cache
def _defaults(model: type[Model]) -> tuple[dict[str, Any], dict[str, Callable[[], Any]]]:
    fields = model._meta.concrete_fields
    factories = {
        field.attname: field.get_default for field in fields if field.has_default() and callable(field.default)
    }
    return {field.attname: field.get_default() for field in fields}, factories


@cache
def _typed(field: "Field[Any, Any]") -> str:
    """PostgreSQL takes a VALUES list for text unless told otherwise. SQLite's casts would turn times into numbers."""
    database = connections[DEFAULT_DB_ALIAS]
    # Without its length, since a cast would cut a long text short where the column refuses it.
    return (
        f"CAST({{}} AS {str(field.db_type(database)).partition('(')[0]})" if database.vendor == "postgresql" else "{}"
    )
