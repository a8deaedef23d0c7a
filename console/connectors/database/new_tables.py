"""The statements that create a table and add a column to one, in each database's own types."""

from collections.abc import Sequence
from typing import Any

from console.flows.host import Control
from console.flows.sql.database import Column

_USUAL = {"integer": "BIGINT", "decimal": "NUMERIC", "boolean": "BOOLEAN", "date": "DATE", "datetime": "TIMESTAMP"}
_FIXED = "DECIMAL(38, {scale})"
# `key` is text in a primary key, which some can index only up to a length, and would compare in any letter case.
_TYPES = {
    "sqlite": _USUAL | {"text": "TEXT"},
    "postgresql": _USUAL | {"text": "TEXT"},
    "mysql": _USUAL
    | {
        "text": "TEXT CHARACTER SET utf8mb4",
        "key": "VARCHAR(190) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin",
        "decimal": _FIXED,
        "datetime": "DATETIME(6)",
    },
    "mssql": _USUAL
    | {
        "text": "NVARCHAR(MAX)",
        "key": "NVARCHAR(190) COLLATE Latin1_General_100_BIN2",
        "decimal": _FIXED,
        "boolean": "BIT",
        "datetime": "DATETIME2",
    },
    "oracle": _USUAL
    | {
        "text": "VARCHAR2(4000)",
        "key": "VARCHAR2(190 CHAR)",
        "integer": "NUMBER(19)",
        "decimal": "NUMBER",
        "boolean": "NUMBER(1)",
    },
}
SCALES = range(4, 19)  # where a number's places must be fixed, later files get room for a few more


def create(driver: Any, table: str, columns: Sequence[Column], control: Control) -> None:
    """Of each column it takes the name, the kind, the scale and whether it is in the primary key."""
    types = _TYPES[driver.dialect]
    parts = [f"{driver.quote(each.name)} {_type(types, each)}{' NOT NULL' * each.primary_key}" for each in columns]
    if key := [driver.quote(each.name) for each in columns if each.primary_key]:
        parts.append(f"PRIMARY KEY ({', '.join(key)})")
    driver.execute(f"CREATE TABLE {driver.quote(table)} ({', '.join(parts)})", {}, control)


def add_column(driver: Any, table: str, column: Column, control: Control) -> None:
    declared = f"{driver.quote(column.name)} {_type(_TYPES[driver.dialect], column)}"
    driver.execute(f"ALTER TABLE {driver.quote_table(table)} ADD {declared}", {}, control)


def _type(types: dict[str, str], column: Column) -> str:
    if column.kind == "text" and column.primary_key:
        return types.get("key", types["text"])
    return types[column.kind].format(scale=min(max(column.scale or 0, SCALES[0]), SCALES[-1]))
