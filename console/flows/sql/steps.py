"""What the steps that use a database have in common."""

from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, Any

from pydantic import AfterValidator, StringConstraints

from console.common.errors import Problem
from console.common.validation import Code
from console.flows.context import Context
from console.flows.fields import FieldName, Kind, setting
from console.flows.sql import sqltext
from console.flows.sql.database import Database
from console.flows.step import Step
from console.flows.templates import Value


def _without_nulls(sql: str) -> str:
    if "\x00" in sql:
        raise ValueError("This holds a null character, at which a database would stop reading.")
    return sql


Sql = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100_000), AfterValidator(_without_nulls)
]


class DatabaseStep(Step):
    connection: Code = setting(Kind.CONNECTION, "Database", "The connection to use.", types=["database"])

    def database(self, context: Context) -> Database:
        return context.connect(self.connection)  # type: ignore[no-any-return]


class SqlStep(DatabaseStep):
    sql: Sql = setting(Kind.SQL, "SQL", "Write :name where a value goes, and give that value below.")
    bind: dict[FieldName, Value] = setting(Kind.MAPPING, "Values", "The value for each :name in the SQL.", default={})

    def binds(self, context: Context) -> dict[str, Any]:
        values = {name: value.unambiguous(context) for name, value in self.bind.items()}
        for name, value in values.items():
            for path in self.bind[name].uses if isinstance(value, datetime) else ():
                if path[0] == "params" and path[1:]:
                    context.bound_zones.setdefault(path[1], self.database(context).zone)
        return values

    def problems(self) -> Iterator[Problem]:
        if sqltext.has_expression(self.sql):
            yield Problem("sql", "SQL can't hold {{ … }}. Write :name there, and bind the expression to that name.")
        for name in sorted(sqltext.certain_binds(self.sql) - set(self.bind)):
            yield Problem("bind", sqltext.unbound(name))
