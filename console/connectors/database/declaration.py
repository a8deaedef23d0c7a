from typing import Annotated, Any, Literal

from pydantic import AfterValidator, SecretStr, StringConstraints, ValidationInfo, field_validator

from console.common.times import zone_named
from console.connectors.base import ConnectionType, Secret
from console.connectors.database import addresses
from console.connectors.database.kinds import KINDS
from console.flows.fields import Kind, setting

Url = Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000), AfterValidator(addresses.checked)]


class DatabaseConnection(ConnectionType):
    label = "Database"
    summary = "PostgreSQL, MySQL, MariaDB, SQLite, Oracle or SQL Server."
    icon = "database"
    shorthands = KINDS
    usual_kind = KINDS[0].kind
    in_full = "Advanced: by its URL"

    type: Literal["database"] = "database"
    url: Url = setting(
        Kind.TEXT,
        "Address",
        "A URL with the kind of database, the user, the server, the database's name and any options.",
        examples=["postgresql://reports@db.example.com:5432/erp"],
        address=True,
    )
    password: Secret = setting(Kind.TEXT, "Password", default=SecretStr(""))
    time_zone: str = setting(
        Kind.TIME_ZONE,
        "Time zone",
        "The zone of times that it stores without one.",
        default="",
        validate_default=True,
        kept=True,
        labels={"": "Take it from the server"},
    )
    lock_wait: int = setting(
        Kind.NUMBER,
        "Longest wait for a lock",
        "Seconds that a step waits for a table or row that another program has locked.",
        default=60,
        ge=1,
        le=86_400,
        advanced=True,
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
