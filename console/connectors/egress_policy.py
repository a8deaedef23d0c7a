"""The egress policy. No connection may reach link-local addresses, or Tickwell's own database and keys."""

import os
import socket
import stat
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from pathlib import Path

# A database that has all of these is Tickwell's, however its address is spelt.
OWN_TABLES = ("connections_connection", "accounts_token", "audit_entry")

_EC2_METADATA = ip_network("fd00:ec2::/32")
_CARRYING_IPV4 = [ip_network(prefix) for prefix in ("::/96", "::ffff:0:0/96", "64:ff9b::/96")]
_locate: Callable[[], tuple[Path, str]] | None = None


def configure(locate: Callable[[], tuple[Path, str]]) -> None:
    """`locate` gives Tickwell's home folder, and its SQLite file if it has one. This library reads no settings."""
    global _locate
    _locate = locate


def own_files() -> tuple[Path, str]:
    """Raises until it is configured, so that no path is allowed for want of knowing which ones to protect."""
    if _locate is None:
        raise RuntimeError("Call egress_policy.configure() before using a connection that reaches files.")
    return _locate()


class OffLimits(ValueError):
    """A ValueError, so that a guard can serve as a field's validator."""


def is_link_local(host: str) -> bool:
    """Whether this spells an address of the kind at which clouds hand out a machine's keys. It looks up no name."""
    text = host.strip().strip("[]").partition("%")[0].rstrip(".")
    try:
        # The system reads 0xA9FE0001 and 169.254.1 as addresses too.
        address = ip_address(text if ":" in text else socket.inet_aton(text))
    except (OSError, ValueError):
        return False
    if isinstance(address, IPv6Address) and any(address in prefix for prefix in _CARRYING_IPV4):
        address = IPv4Address(address.packed[-4:])
    return address.is_link_local or address in _EC2_METADATA


def check_host(host: str) -> str:
    if is_link_local(host):
        raise OffLimits(f"{host} is a link-local address, which no connection may use.")
    return host


def resolve(host: str, port: int | None = None) -> list[str]:
    """A host's addresses, none of them link-local. Connect to one of these, since a second look-up could differ.

    Raises OSError when there is no such host.
    """
    try:
        found = socket.getaddrinfo(check_host(host), port, type=socket.SOCK_STREAM)
    except UnicodeError:
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known") from None
    return [check_host(address) for address in dict.fromkeys(str(entry[4][0]) for entry in found)]


def is_own(path: str | Path) -> bool:
    """Whether this is the home folder, a file directly in it, or Tickwell's database, under any name or link.

    Folders inside the home folder, such as the sample's, are ordinary. /proc is not, since it shows keys that are
    held in the environment. No file is opened: closing the database's file would drop this process's locks on it.
    """
    home, database = own_files()
    real, database_files = os.path.realpath(path), _files_of(database)
    (folder, name), status, home_status = os.path.split(real), _status(real), _status(home)
    if f"{real}/".startswith("/proc/") or _same(status, home_status) or real in database_files:
        return True
    if _same(_status(folder), home_status):
        return name != "sample" and not (status and stat.S_ISDIR(status.st_mode))
    if status and stat.S_ISREG(status.st_mode) and status.st_nlink > 1:
        with suppress(OSError):
            return any(_same(status, _status(own)) for own in [*map(str, home.iterdir()), *database_files])
    return False


def check_path(path: str | Path) -> None:
    """Call for each file before it is read, written, moved or deleted, since a folder may hold the home folder."""
    if is_own(path):
        raise OffLimits("That is where Tickwell keeps its own database and keys, which no connection may reach.")


def check_tables(tables: Collection[str]) -> None:
    if all(table in tables for table in OWN_TABLES):
        raise OffLimits("That is Tickwell's own database, which no connection may reach.")


@cache
def _files_of(database: str) -> frozenset[str]:
    endings = ("", "-wal", "-shm", "-journal") if database else ()
    return frozenset(os.path.realpath(database) + ending for ending in endings)


def _status(path: str | Path) -> os.stat_result | None:
    try:
        return os.stat(path)  # noqa: PTH116 (making a Path takes longer than the call)
    except OSError:
        return None


def _same(one: os.stat_result | None, other: os.stat_result | None) -> bool:
    return bool(one and other and os.path.samestat(one, other))
