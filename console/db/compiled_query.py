"""Queries that the scheduler and worker repeat all day, built and compiled only once.

Building a QuerySet takes longer than the database takes to answer it, and `Model.__init__` takes longer than reading
the row. The query is still written with the ORM, in a function that is called once with placeholders:

    @prepared
    def waiting(deployment_ids):
        return Run.objects.filter(deployment__in=deployment_ids, status=Status.WAITING)

Its positional arguments are values or collections of keys. Keyword arguments shape the query, and it is compiled for
each set of them, but for `most`, which is its limit. A call returns a list: of tuples after `values_list`, and
otherwise of instances.
"""

from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from functools import lru_cache, wraps
from operator import itemgetter
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.models.base import ModelState
from django.db.models.query import ModelIterable

from console.common import exactjson
from console.fields import JSONTextField

# What stands in the compiled text for the two things that the ORM can't leave open
ARRAY = "(ARRAY %s)"
LIMIT = 987_654_321

T = TypeVar("T")
Row = Sequence[Any]
Builder = Callable[[Row, dict[Any, Any]], Any]


class _Value(models.Expression):
    output_field = models.Field()

    def __init__(self, position: int) -> None:
        super().__init__()
        self.position = position

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", [self]

    def bound(self, value: Any, database: Any) -> Any:
        return database.ops.adapt_datetimefield_value(value) if isinstance(value, datetime) else value


class _Keys(_Value):
    """One parameter however many there are, so that the statement's text never changes."""

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "(SELECT value FROM json_each(%s))" if connection.vendor == "sqlite" else ARRAY, [self]

    def bound(self, value: Any, database: Any) -> Any:
        return exactjson.encode(list(value)).decode() if database.vendor == "sqlite" else list(value)


class _Statement:
    def __init__(self, rows: "models.QuerySet[Any]") -> None:
        compiler: Any = rows.query.get_compiler(DEFAULT_DB_ALIAS)
        sql, self.parameters = compiler.as_sql()
        self.sql = sql.replace(f"IN {ARRAY}", "= ANY(%s)").replace(f"LIMIT {LIMIT}", "LIMIT %s")
        self.columns = [column for column, _, _ in compiler.select]
        self.converters = compiler.get_converters(self.columns)
        if rows._iterable_class is ModelIterable:
            self.build = self._instances(compiler.klass_info)
        else:
            read = self._reader(range(len(self.columns)))
            self.build = lambda row, _: tuple(read(row))

    def run(self, arguments: Sequence[Any], limit: Sequence[int]) -> list[Any]:
        database: Any = connections[DEFAULT_DB_ALIAS]
        values = [p.bound(arguments[p.position], database) if isinstance(p, _Value) else p for p in self.parameters]
        with database.cursor() as cursor:
            if database.vendor == "postgresql":
                _read_times_natively(cursor, database.Database)
            cursor.execute(self.sql, [*values, *limit])
            rows = cursor.fetchall()
        made: dict[Any, Any] = {}
        return [self.build(row, made) for row in rows]

    def _reader(self, positions: Sequence[int]) -> Callable[[Row], list[Any]]:
        """Picks columns from a row, as Python values."""
        pick = itemgetter(*positions, positions[0])  # one more, so that it always gives a tuple
        steps = [(place, self._conversion(at)) for place, at in enumerate(positions) if at in self.converters]

        def read(row: Row) -> list[Any]:
            values = list(pick(row)[:-1])
            for place, convert in steps:
                if values[place] is not None:
                    values[place] = convert(values[place])
            return values

        return read

    def _conversion(self, position: int) -> Callable[[Any], Any]:
        (converters, column), database = self.converters[position], connections[DEFAULT_DB_ALIAS]

        def convert(value: Any) -> Any:
            for converter in converters:
                value = converter(value, column, database)
            return value

        # The rows of a burst have most of their times in common. JSON is mutable, so each row gets its own.
        return exactjson.decode if isinstance(column.output_field, JSONTextField) else lru_cache(maxsize=64)(convert)

    def _instances(self, info: dict[str, Any]) -> Builder:
        """Makes an instance, with those that `select_related` brought. Rows with the same key share one."""
        model, positions = info["model"], info["select_fields"]
        names = [self.columns[position].target.attname for position in positions]
        key, read = positions[names.index(model._meta.pk.attname)], self._reader(positions)
        related = [(each["field"].cache_name, self._instances(each)) for each in info.get("related_klass_infos", [])]

        def build(row: Row, made: dict[Any, Any]) -> Any:
            if row[key] is None:
                return None
            if (instance := made.get((key, row[key]))) is None:
                instance = made[key, row[key]] = model.__new__(model)
                instance.__dict__ = dict(zip(names, read(row), strict=True))
                instance._state = state = ModelState()
                state.adding, state.db, state.fields_cache = False, DEFAULT_DB_ALIAS, {}
                for name, inner in related:
                    state.fields_cache[name] = inner(row, made)
            return instance

        return build


def _read_times_natively(cursor: Any, psycopg: Any) -> None:
    """Django's loader is written in Python, to set a zone that the connection, being in UTC, gives anyway."""
    times = psycopg.adapters.types["timestamptz"].oid
    cursor.adapters.register_loader(times, psycopg.adapters.get_loader(times, psycopg.pq.Format.TEXT))


def compiled_query(query: Callable[..., "models.QuerySet[Any, T]"]) -> Callable[..., list[T]]:
    @lru_cache(maxsize=256)
    def statement(are_keys: tuple[bool, ...], **shape: Any) -> _Statement:
        return _Statement(query(*(_Keys(n) if is_keys else _Value(n) for n, is_keys in enumerate(are_keys)), **shape))

    @wraps(query)
    def run(*arguments: Any, **shape: Any) -> list[T]:
        are_keys = tuple(isinstance(argument, Collection) and not isinstance(argument, str) for argument in arguments)
        if any(is_keys and not argument for is_keys, argument in zip(are_keys, arguments, strict=True)):
            return []
        if "most" in shape:
            return statement(are_keys, **shape | {"most": LIMIT}).run(arguments, [shape["most"]])
        return statement(are_keys, **shape).run(arguments, [])

    return run
