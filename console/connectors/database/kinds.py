"""Each kind of database as people know it: a server, a database and a user, or a file. These make its URL."""

import re
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, StringConstraints

from console.common.errors import Invalid
from console.common.validation import Name
from console.connectors import egress_policy
from console.connectors.database import addresses
from console.connectors.shorthands import Shorthand
from console.flows.fields import Kind, setting

# A name, or an IPv6 address. A port may follow, after a comma as SQL Server's own tools have it.
_SERVER = re.compile(r"(?:(?P<name>[\w.-]+(?:\\[\w$]+)?)|\[(?P<ipv6>[0-9a-fA-F:.]+)\])(?:[:,] ?(?P<port>[0-9]{1,5}))?")


def _host_and_port(server: str) -> tuple[str, int | None]:
    is_bare_ipv6 = server.count(":") > 1 and not server.startswith("[")
    if not (found := _SERVER.fullmatch(f"[{server}]" if is_bare_ipv6 else server)):
        raise ValueError("Give only the server's name, such as db.example.com. For a whole URL, change the kind.")
    if found["port"] and not 0 < int(found["port"]) < 65536:
        raise ValueError("A port is a number from 1 to 65,535.")
    return egress_policy.check_host(found["name"] or found["ipv6"]), int(found["port"]) if found["port"] else None


def _server(text: str) -> str:
    _host_and_port(text)
    return text


def _database(name: str) -> str:
    if re.search("[@;=]", name):
        raise ValueError("Give only the name. It can't hold @, ; or =.")
    return name


def _file(typed: str) -> str:
    path = typed.strip('"')  # which "Copy as path" puts around it
    if "\x00" in path or not Path(path).is_absolute():
        raise ValueError("Give the file's whole path, such as /srv/data/erp.db.")
    egress_policy.check_path(path)
    return path


def _url(scheme: str, **parts: Any) -> str:
    from sqlalchemy import URL

    return URL.create(scheme, **parts).render_as_string()


DatabaseName = Annotated[Name, AfterValidator(_database)]


class OnServer(Shorthand):
    makes = "url"

    server: Annotated[Name, AfterValidator(_server)] = setting(Kind.TEXT, "Server", examples=["db.example.com"])
    port: int | None = setting(Kind.NUMBER, "Port", "If empty, the usual one.", default=None, ge=1, le=65535)
    database: DatabaseName = setting(Kind.TEXT, "Database", "Its name on that server.")
    user: Name = setting(Kind.TEXT, "User", "One with no more rights than your integrations need.")

    def made(self) -> str:
        host, port = _host_and_port(self.server)
        if port and self.port and port != self.port:
            raise Invalid.at("port", f"The server's name ends in another port, {port}. Give only one.")
        return _url(self.kind, username=self.user, host=host, port=port or self.port, **self._database_part())

    @classmethod
    def fields_in(cls, made: str) -> dict[str, Any]:
        url = addresses.parsed(made)
        database = url.database or url.query.get("service_name")
        return {"server": url.host, "port": url.port, "database": database, "user": url.username}

    def _database_part(self) -> dict[str, Any]:
        return {"database": self.database}


class PostgreSQL(OnServer):
    kind, label = "postgresql", "PostgreSQL"


class MySQL(OnServer):
    kind, label = "mysql", "MySQL"


class MariaDB(OnServer):
    kind, label = "mariadb", "MariaDB"


class SQLServer(OnServer):
    kind, label = "mssql", "SQL Server"


class Oracle(OnServer):
    kind, label = "oracle", "Oracle"

    database: DatabaseName = setting(Kind.TEXT, "Service name", examples=["ORCLPDB1"])

    def _database_part(self) -> dict[str, Any]:
        return {"query": {"service_name": self.database}}


class SQLite(Shorthand):
    kind, label = "sqlite", "SQLite file"
    fixed: ClassVar = {"password": ""}
    makes = "url"

    path: Annotated[str, StringConstraints(strip_whitespace=True, max_length=600), AfterValidator(_file)] = setting(
        Kind.TEXT, "File", "Its whole path, on the machine that Tickwell runs on.", examples=["/srv/data/erp.db"]
    )

    def made(self) -> str:
        return _url(self.kind, database=self.path)

    @classmethod
    def fields_in(cls, made: str) -> dict[str, Any]:
        return {"path": addresses.parsed(made).database}


KINDS = (PostgreSQL, MySQL, MariaDB, SQLServer, Oracle, SQLite)
