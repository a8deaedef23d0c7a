from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AfterValidator, Field, SecretStr, StringConstraints

from console.connections.base import ConnectionType, Mark, Secret, Tested
from console.connections.sql import addresses
from console.times import ZoneName
from console.wording import counted

if TYPE_CHECKING:
    from console.connections.sql.driver import Driver

Url = Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000), AfterValidator(addresses.checked)]


class DatabaseConnection(ConnectionType):
    label = "Database"
    summary = "PostgreSQL, MySQL, MariaDB, SQLite, Oracle or SQL Server."
    icon = "database"
    presets = {
        "PostgreSQL": {"url": "postgresql://USER@SERVER:5432/DATABASE"},
        "MySQL or MariaDB": {"url": "mysql://USER@SERVER:3306/DATABASE"},
        "SQLite": {"url": "sqlite:////FOLDER/FILE.db"},
        "Oracle": {"url": "oracle://USER@SERVER:1521/?service_name=SERVICE"},
        "SQL Server": {"url": "mssql://USER@SERVER:1433/DATABASE"},
    }

    type: Literal["database"] = "database"
    url: Annotated[Url, Mark.ADDRESS] = Field(
        title="Address",
        description="The kind of database, the user, the server and the database's name.",
        examples=["postgresql://reports@db.example.com:5432/erp"],
    )
    password: Secret = Field(SecretStr(""), title="Password")
    time_zone: ZoneName = Field("UTC", title="Time zone", description="The zone of times that it stores without one.")

    @classmethod
    def tidy(cls, document: dict[str, Any]) -> dict[str, Any]:
        if not isinstance(document.get("url"), str):
            return document
        url, password = addresses.without_password(document["url"])
        return document | {"url": url} | ({"password": password} if password and not document.get("password") else {})

    @contextmanager
    def open(self) -> Iterator["Driver"]:
        with closing(addresses.driver_for(self.url)(self)) as driver:
            driver.connect()
            yield driver

    def test(self) -> Tested:
        with self.open() as driver:
            return Tested(f"Connected to {driver.product()}, and found {counted(len(driver.tables()), 'table')}.")
