"""The scheduler's and worker's hot queries, compiled to SQL only once.

Building a QuerySet takes longer than the database takes to answer it, and `Model.__init__` takes longer than reading
the row. The query is still written with the ORM, in a function that is called once with placeholders:

    @compiled_query
    def waiting(deployment_ids):
        return Run.objects.filter(deployment__in=deployment_ids, status=Status.WAITING)

Its positional arguments are numbers, texts, times or collections of keys, which it may only pass on to the ORM. Keyword
arguments shape the query, and it is compiled for each set of them, but for `limit`, which slices it. A call returns a
list of instances, or of tuples after `values_list`. Whatever else is asked of it raises NotCompilable.

Only the scheduler's and worker's own threads, inside `use_compiled_queries`, get the compiled SQL. For every other
caller, such as a page or an API call, the function is an ordinary ORM query.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache, wraps
from operator import itemgetter
from typing import Any, NoReturn, TypeVar

from django.core.exceptions import EmptyResultSet
from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.models.base import ModelState
from django.db.models.query import ModelIterable, ValuesListIterable

from console.common import exactjson
from console.fields import JSONTextField

# What stands in the compiled text for the two things that the ORM can't leave open
ARRAY = "(ARRAY %s)"
LIMIT = 987_654_321

T = TypeVar("T")
Row = Sequence[Any]
Builder = Callable[[Row, dict[Any, Any]], Any]

_is_enabled = ContextVar("compiled_queries", default=False)


class NotCompilable(Exception):
    """The compiled SQL might not give what the ORM gives."""


@contextmanager
def use_compiled_queries() -> Iterator[None]:
    token = _is_enabled.set(True)
    try:
        yield
    finally:
        _is_enabled.reset(token)


def compiled_query(query: Callable[..., "models.QuerySet[Any, T]"]) -> Callable[..., list[T]]:
    @lru_cache(maxsize=256)
    def statement(kinds: tuple[Any, ...], **shape: Any) -> _Statement | None:
        arguments: list[Any] = [_Placeholder(kind(position)) if kind else [] for position, kind in enumerate(kinds)]
        try:
            first, second = (_Statement(query(*arguments, **shape), has_limit="limit" in shape) for _ in range(2))
        except EmptyResultSet:
            return None
        if first.parameters != second.parameters:
            raise NotCompilable("A value that changes, such as the time, must be an argument.")
        return first

    @wraps(query)
    def run(*arguments: Any, **shape: Any) -> list[T]:
        if not _is_enabled.get():
            return list(query(*arguments, **shape))
        values, limit = list(map(_checked, arguments)), []
        if "limit" in shape:
            limit, shape["limit"] = [shape["limit"]], LIMIT
            if limit[0] < 0:
                raise NotCompilable("`limit` can't be negative.")
        # An empty list is compiled as it is, so that the ORM decides whether any row can match.
        kinds = tuple((_Keys if value else None) if isinstance(value, list) else _Value for value in values)
        return found.run(values, limit) if (found := statement(kinds, **shape)) else []

    return run


def _checked(argument: Any) -> Any:
    """Only what a field need not convert. Like the ORM, it leaves None out of a collection.

    None, booleans and enums are refused, as a placeholder can't notice a branch on them that uses `is`.
    """
    if type(argument) in (int, str) or (isinstance(argument, datetime) and argument.tzinfo):
        return argument
    if isinstance(argument, Collection) and not isinstance(argument, str):
        keys = [key for key in argument if key is not None]
        if set(map(type, keys)) <= {int, str}:
            return keys
    raise NotCompilable(f"This {type(argument).__name__} is no number, text, aware time or collection of keys.")


@dataclass(eq=False)
class _Placeholder:
    """What the query's function gets for an argument. The ORM can resolve it, but nothing can branch on it."""

    parameter: "_Value"

    def resolve_expression(self, *args: Any, **kwargs: Any) -> "_Value":
        return self.parameter

    def _refuse(self, *_: Any) -> NoReturn:
        raise NotCompilable("A query can't look at a positional argument. Make it a keyword argument.")

    __bool__ = __eq__ = __hash__ = __str__ = _refuse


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
        return exactjson.encode(value).decode() if database.vendor == "sqlite" else value


class _Statement:
    def __init__(self, rows: Any, *, has_limit: bool) -> None:
        compiler: Any = rows.query.get_compiler(DEFAULT_DB_ALIAS)
        sql, self.parameters = compiler.as_sql()
        if has_limit and (sql.count(f"LIMIT {LIMIT}") != 1 or rows.query.high_mark != LIMIT):
            raise NotCompilable("`limit` may only slice the whole query, as [:limit].")
        self.sql = sql.replace(f"IN {ARRAY}", "= ANY(%s)").replace(f"LIMIT {LIMIT}", "LIMIT %s")
        self.columns = [column for column, _, _ in compiler.select]
        self.converters = compiler.get_converters(self.columns)
        is_plain = not (rows._prefetch_related_lookups or rows.query.annotation_select or rows.query.extra_select)
        if rows._iterable_class is ModelIterable and is_plain:
            self.build = self._instances(compiler.klass_info)
        elif rows._iterable_class is ValuesListIterable:
            read = self._reader(range(len(self.columns)))
            self.build = lambda row, _: tuple(read(row))
        else:
            raise NotCompilable("A query gives tuples, or instances with nothing annotated or prefetched.")

    def run(self, arguments: Sequence[Any], limit: Sequence[int]) -> list[Any]:
        database: Any = connections[DEFAULT_DB_ALIAS]
        values = [p.bound(arguments[p.position], database) if isinstance(p, _Value) else p for p in self.parameters]
        with database.cursor() as cursor:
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
        if info.get("reverse"):
            raise NotCompilable("`select_related` may only follow foreign keys forwards.")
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
