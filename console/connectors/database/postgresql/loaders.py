"""How PostgreSQL's values are read, where psycopg's own way would change them or fail."""

import re
from decimal import Decimal
from typing import Any

import psycopg
from psycopg.adapt import Loader, Transformer
from psycopg.pq.abc import PGresult
from psycopg.types import TypeInfo
from psycopg.types.json import set_json_loads
from psycopg.types.string import TextLoader

from console.common import exactjson

_RANGES = [f"{of}{many}range" for of in ("int4", "int8", "num", "date", "ts", "tstz") for many in ("", "multi")]
_TIMES = ["date", "time", "timetz", "timestamp", "timestamptz"]
# For each array type: what it holds, and what that is if it is a domain.
_ARRAYS = """
    SELECT list.oid, coalesce(nullif(item.typbasetype, 0), item.oid), item.typdelim::text
    FROM pg_catalog.pg_type list JOIN pg_catalog.pg_type item ON item.typarray = list.oid
    WHERE list.oid = ANY(%s::oid[])
"""


def register(connection: psycopg.Connection[Any], money_scale: int) -> None:
    class MoneyLoader(Loader):
        """The server writes money as its locale does, such as -$1,234.50 or (1.234,50 €)."""

        def load(self, data: Any) -> Decimal:
            text = bytes(data).decode(errors="replace")
            sign = "-" if re.search("[-−(]", text) else ""
            return Decimal(f"{sign}{re.sub('[^0-9]', '', text)}E-{money_scale}")

    connection.adapters.register_loader("money", MoneyLoader)
    # Python's own types would turn months into days, and write an open end as None.
    for name in ["interval", *_RANGES]:
        connection.adapters.register_loader(name, TextLoader)
    set_json_loads(exactjson.decode, connection)


def register_unknown(cursor: Any) -> None:
    """Has the cursor give lists for arrays of the database's own types, such as enums."""
    adapters = cursor.adapters
    if unknown := [column.type_code for column in cursor.description or () if not adapters.types.get(column.type_code)]:
        for array, item, delimiter in cursor.connection.execute(_ARRAYS, [unknown]).fetchall():
            TypeInfo(f"type_{item}", item, array, delimiter=delimiter).register(cursor)


def load_rows(cursor: Any, result: PGresult) -> list[Any]:
    """The rows of one FETCH, with the server's text for the times that Python has no value for.

    Those are infinity, 24:00, and years before 1 or after 9999. That is slower, so it is only the second attempt.
    """
    try:
        return _rows(cursor, result)
    except psycopg.DataError:
        return _rows(_lenient(cursor), result)


def _rows(cursor: Any, result: PGresult) -> list[Any]:
    transformer = Transformer(cursor)
    transformer.set_pgresult(result)
    return transformer.load_rows(0, result.ntuples, tuple)


def _lenient(cursor: Any) -> Any:
    lenient = cursor.connection.cursor()
    for oid in {column.type_code for column in cursor.description}:
        if loader := cursor.adapters.get_loader(oid, cursor.format):
            lenient.adapters.register_loader(oid, loader)
    for name in _TIMES:
        oid = lenient.adapters.types[name].oid
        lenient.adapters.register_loader(oid, _or_text(cursor.adapters.get_loader(oid, cursor.format)))
    return lenient


def _or_text(strict: Any) -> type[Loader]:
    class Lenient(Loader):
        def __init__(self, oid: int, context: Any = None) -> None:
            super().__init__(oid, context)
            self.strict = strict(oid, context)

        def load(self, data: Any) -> Any:
            try:
                return self.strict.load(data)
            except psycopg.DataError:
                return bytes(data).decode()

    return Lenient
