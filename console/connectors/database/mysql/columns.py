"""Which values MySQL's columns take, and which texts they hold to be equal."""

import re
from collections.abc import Sequence
from datetime import tzinfo
from typing import Any

from console.common.times import in_zone
from console.connectors.database.coercion import Coercer, CoercionError
from console.flows.records.values import as_text
from console.flows.sql.database import Column, Difference

_YEARS = range(1901, 2156)
_WITHOUT_ACCENTS = re.compile(r"utf.*_(general|unicode|520|ai)(_nopad)?_c[is]")


class MySQLCoercer(Coercer):
    session_zone: tzinfo  # in which the server reads and shows TIMESTAMP columns

    def coerce_at_once(self, values: Sequence[Any], column: Column) -> Sequence[Any] | None:
        return None if column.declared in ("YEAR", "SET") else super().coerce_at_once(values, column)

    def to_datetime(self, value: Any, column: Column) -> Any:
        moment = super().to_datetime(value, column)
        return in_zone(moment, self.session_zone) if column.zoned else moment

    def to_integer(self, value: Any, column: Column) -> Any:
        if column.declared in ("BOOLEAN", "BIT") and type(value) is str and value.strip().isalpha():
            return int(self.to_boolean(value, column))
        number = super().to_integer(value, column)
        if column.declared == "YEAR" and number and number not in _YEARS:
            raise CoercionError("is not a year from 1901 to 2155, written in full")
        return number

    def to_text(self, value: Any, column: Column) -> Any:
        if column.declared != "SET":
            return super().to_text(value, column)
        members = value if isinstance(value, list) else filter(None, as_text(value).split(","))
        return ",".join([Coercer.to_text(self, member, column) for member in members])


def ignored_by(collation: str) -> frozenset[Difference]:
    ignored: dict[Difference, object] = {
        "case": collation.endswith("_ci"),
        "accents": _WITHOUT_ACCENTS.fullmatch(collation),
        "padding": not re.search("binary|nopad|_0900_", collation),
    }
    return frozenset(difference for difference, applies in ignored.items() if applies)
