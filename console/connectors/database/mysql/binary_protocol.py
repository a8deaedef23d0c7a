"""Reads a query's rows through MySQL's binary protocol, which PyMySQL lacks.

In the text protocol the server prints a FLOAT with six digits, so 12345.67 arrives as 12345.7. Casting it would mean
putting the query inside another, where MariaDB drops its ORDER BY.
"""

import struct
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime
from functools import partial
from typing import Any

import pymysql
from pymysql.connections import MySQLResult
from pymysql.constants import COMMAND, FIELD_TYPE, FLAG
from pymysql.protocol import FieldDescriptorPacket

from console.connectors.database.reading import shortest_single

_ANY_DECIMALS = 31  # the scale of a floating-point column that declares none
_NUMBERS = {
    FIELD_TYPE.TINY: "b",
    FIELD_TYPE.SHORT: "h",
    FIELD_TYPE.YEAR: "h",
    FIELD_TYPE.INT24: "i",
    FIELD_TYPE.LONG: "i",
    FIELD_TYPE.LONGLONG: "q",
}


def lose_digits_as_text(fields: list[Any]) -> bool:
    return any(field.type_code == FIELD_TYPE.FLOAT and field.scale >= _ANY_DECIMALS for field in fields)


class PreparedStatement:
    """A query that the server has described, and not yet run."""

    def __init__(self, connection: Any, sql: str) -> None:
        self.connection = connection
        connection._execute_command(COMMAND.COM_STMT_PREPARE, sql)
        self.id, columns, marks = connection._read_packet().read_struct("<xIHH")
        self._descriptors(marks)
        self.fields = self._descriptors(columns)

    def execute(self) -> Any:
        """Gives an unbuffered cursor on its rows."""
        self.connection._execute_command(COMMAND.COM_STMT_EXECUTE, struct.pack("<IBI", self.id, 0, 1))
        result = _BinaryResult(self.connection)
        result.init_unbuffered_query()
        self.connection._result = result
        cursor = self.connection.cursor(pymysql.cursors.SSCursor)
        cursor._do_get_result()
        cursor._executed = True
        return cursor

    def close(self) -> None:
        with suppress(pymysql.Error, OSError):
            self.connection._execute_command(COMMAND.COM_STMT_CLOSE, struct.pack("<I", self.id))

    def _descriptors(self, count: int) -> list[Any]:
        descriptors = [self.connection._read_packet(FieldDescriptorPacket) for _ in range(count)]
        if count:
            self.connection._read_packet()  # which ends the list
        return descriptors


class _BinaryResult(MySQLResult):  # type: ignore[misc]
    """Gives each value as the text protocol's converters would."""

    def _get_descriptions(self) -> None:
        super()._get_descriptions()
        self._readers = [_reader(field, *how) for field, how in zip(self.fields, self.converters, strict=True)]

    def _read_row_from_packet(self, packet: Any) -> tuple[Any, ...]:
        # After a byte of header comes a bit for each NULL, starting from the third.
        nulls = int.from_bytes(packet.read(1 + (len(self._readers) + 9) // 8)[1:], "little") >> 2
        return tuple([None if nulls >> at & 1 else read(packet) for at, read in enumerate(self._readers)])


def _reader(field: Any, encoding: str | None, convert: Callable[[Any], Any] | None) -> Callable[[Any], Any]:
    if code := _NUMBERS.get(field.type_code):
        layout = f"<{code.upper() if field.flags & FLAG.UNSIGNED else code}"
        return lambda packet: packet.read_struct(layout)[0]
    if field.type_code in (FIELD_TYPE.FLOAT, FIELD_TYPE.DOUBLE):
        layout, shorten = ("<f", shortest_single) if field.type_code == FIELD_TYPE.FLOAT else ("<d", float)
        finish = partial(round, ndigits=field.scale) if field.scale < _ANY_DECIMALS else shorten
        return lambda packet: finish(packet.read_struct(layout)[0])
    if field.type_code in (FIELD_TYPE.DATE, FIELD_TYPE.DATETIME, FIELD_TYPE.TIMESTAMP):
        return partial(_date, field.type_code != FIELD_TYPE.DATE)
    if field.type_code == FIELD_TYPE.TIME:
        return partial(_time, field.scale)

    def read(packet: Any) -> Any:
        value = packet.read_length_coded_string()
        value = value.decode(encoding) if encoding else value
        return convert(value) if convert else value

    return read


def _date(with_time: bool, packet: Any) -> date | str:
    parts = struct.unpack("<HBBBBBI", packet.read_length_coded_string().ljust(11, b"\0"))
    try:
        return datetime(*parts) if with_time else date(*parts[:3])
    except ValueError:  # a month or a day may be zero
        return ("{:04}-{:02}-{:02}" + " {:02}:{:02}:{:02}" * with_time).format(*parts)


def _time(scale: int, packet: Any) -> str:
    negative, days, hours, minutes, seconds, fraction = struct.unpack(
        "<?IBBBI", packet.read_length_coded_string().ljust(12, b"\0")
    )
    return f"{'-' * negative}{days * 24 + hours:02}:{minutes:02}:{seconds:02}{f'.{fraction:06}'[: scale and scale + 1]}"
