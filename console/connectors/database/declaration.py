from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, SecretStr, StringConstraints, ValidationInfo, field_validator

from console.common.times import zone_named
from console.connectors.base import ConnectionType, Mark, Secret
from console.connectors.database import addresses
from console.connectors.schema import ChoiceLabels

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
    time_zone: Annotated[str, Mark.KEPT, ChoiceLabels(**{"": "Take it from the server"})] = Field(
        "", title="Time zone", description="The zone of times that it stores without one.", validate_default=True
    )

    @field_validator("time_zone")
    @classmethod
    def _known_zone(cls, name: str, info: ValidationInfo) -> str:
        """Empty stands for the server's own. SQLite has no server, and stamps rows in UTC."""
        if name:
            return zone_named(name).key
        return "UTC" if info.data.get("url", "").lower().startswith("sqlite") else ""

    @classmethod
    def tidy(cls, document: dict[str, Any]) -> dict[str, Any]:
        if not isinstance(document.get("url"), str):
            return document
        url, password = addresses.without_password(document["url"])
        return document | {"url": url} | ({"password": password} if password and not document.get("password") else {})
