"""Database URLs: which ones are allowed, and which driver each one gets."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote, unquote_plus

from console.connectors import egress_policy

if TYPE_CHECKING:
    from sqlalchemy import URL


class Backend(NamedTuple):
    scheme: str  # SQLAlchemy's name for the library that is shipped, whichever the URL asks for
    driver: str  # module:class, which is imported only when it is used
    options: str  # only these: others hold secrets, or make the library read files and send them


_POSTGRESQL = Backend(
    "postgresql+psycopg",
    "postgresql.driver:PostgreSQLDriver",
    "application_name channel_binding client_encoding connect_timeout dbname host hostaddr options port sslcert sslkey "
    "sslmode sslrootcert target_session_attrs user",
)
_MYSQL = Backend(
    "mysql+pymysql",
    "mysql.driver:MySQLDriver",
    "charset connect_timeout ssl_ca ssl_cert ssl_check_hostname ssl_key unix_socket user",
)
_SQL_SERVER = Backend("mssql+pymssql", "sqlserver.driver:SQLServerDriver", "charset encryption tds_version")
BACKENDS = {
    "postgresql": _POSTGRESQL,
    "postgres": _POSTGRESQL,
    "mysql": _MYSQL,
    "mariadb": _MYSQL,
    "sqlite": Backend("sqlite", "sqlite.driver:SQLiteDriver", ""),
    "oracle": Backend("oracle+oracledb", "oracle.driver:OracleDriver", "protocol service_name"),
    "mssql": _SQL_SERVER,
    "sqlserver": _SQL_SERVER,
}

# People paste passwords without encoding them, so one runs to the last @ that comes before the options.
_BEFORE_HOST = re.compile(r"([^/]+://[^:/]*):(?!\d+/[^@]*\?\w+=)(.*?)(?=@[^@]*\Z|@[^@/]*/[^@?]*\?\w+=)", re.DOTALL)
_AS_OPTION = re.compile(r"(?<=[?&;])(?:password|passwd|pwd)=([^&]*)&?", re.IGNORECASE)


def without_password(text: str) -> tuple[str, str]:
    """The URL with its password taken out, and that password."""
    text, password = text.strip(), ""
    if len(text) > 4000:
        return text, password
    if found := _AS_OPTION.search(text):
        text, password = (text[: found.start()] + text[found.end() :]).rstrip("?&;"), unquote_plus(found[1])
    if found := _BEFORE_HOST.match(text):
        text, password = found[1] + text[found.end() :], unquote(found[2])
    return text, password


def checked(text: str) -> str:
    url = parsed(text)
    allowed = backend_of(text).options.split()
    if any(option not in allowed for option in url.query):
        raise ValueError(f"After “?” this address takes {'only ' + ', '.join(allowed) if allowed else 'nothing'}.")
    if url.drivername == "sqlite":
        if url.host or url.username or not Path(url.database or "").is_absolute():
            raise ValueError("Give the file's whole path after sqlite:///, as in sqlite:////srv/data/erp.db.")
        egress_policy.check_path(url.database or "")
    elif url.password or re.search(r"[@;=]", f"{url.host}{url.database}"):
        raise ValueError("Write it as KIND://USER@SERVER:PORT/DATABASE, and give the password in its own field.")
    for host in hosts(url):
        egress_policy.check_host(host)
    return text


def parsed(text: str) -> "URL":
    from sqlalchemy import make_url
    from sqlalchemy.exc import ArgumentError

    scheme = backend_of(text).scheme
    try:
        url = make_url(text).set(drivername=scheme)
        if "\x00" not in unquote(text) and (url.port or 0) in range(65536):
            return url
    except (ArgumentError, ValueError):
        pass
    raise ValueError("This can't be read. Write it as in postgresql://reports@db.example.com:5432/erp.")


def hosts(url: "URL") -> list[str]:
    """Every machine that the URL names. PostgreSQL takes lists of them, also among the options."""
    given = [url.host or "", *url.normalized_query.get("host", ()), *url.normalized_query.get("hostaddr", ())]
    names = [re.sub(r"^([^:]*):\d*$", r"\1", unquote(name)) for name in ",".join(given).split(",")]
    return [name for name in names if name and not name.startswith("/")]


def backend_of(text: str) -> Backend:
    scheme = re.match(r"(\w+)(\+\w+)?://", text)
    if not scheme or scheme[1].lower() not in BACKENDS:
        raise ValueError("Start with postgresql://, mysql://, mariadb://, sqlite://, oracle:// or mssql://.")
    return BACKENDS[scheme[1].lower()]
