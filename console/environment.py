"""Reads the environment variables. A bad value raises ImproperlyConfigured, whose message never quotes a password."""

import os
from contextlib import suppress
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from zoneinfo import ZoneInfoNotFoundError

import environ
import platformdirs
from django.core.exceptions import ImproperlyConfigured
from django.http.request import split_domain_port
from tzlocal import get_localzone_name

from console import keyfiles

BROKERS = ("redis", "rediss", "redis+socket", "amqp", "amqps", "pyamqp")
LOG_LEVELS = ("DEBUG", "INFO", "WARNING", "ERROR")
SYSTEM_ZONE = "TICKWELL_SYSTEM_ZONE"
POSTGRESQL, SQLITE = "django.db.backends.postgresql", "django.db.backends.sqlite3"
POSTGRESQL_EXAMPLE = "postgres://user:password@host/database, with any @ : / ? # in the password percent-encoded"


def text(name: str) -> str:
    return os.environ.get(name, "").strip()


def home() -> Path:
    path = Path(text("TICKWELL_HOME") or platformdirs.user_data_dir("tickwell"))
    try:
        path = path.expanduser().resolve()
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except (OSError, RuntimeError) as error:
        raise ImproperlyConfigured(f"The home folder can't be made: {error}. Set TICKWELL_HOME to another.") from None
    return path


def keys(name: str, file: Path) -> list[str]:
    """The first one is used for writing, and any of them for reading."""
    try:
        listed = text(name) or keyfiles.read(file)
    except OSError as error:
        raise ImproperlyConfigured(f"{file} can't be used: {error.strerror}. Check who owns its folder.") from None
    if found := [key.strip() for key in listed.split(",") if key.strip()]:
        return found
    raise ImproperlyConfigured(f"{name if text(name) else file} holds no key.")


def seconds(name: str, *, usually: int) -> float:
    with suppress(ValueError):
        if 1 <= (number := float(text(name) or usually)) <= 3600:
            return number
    raise ImproperlyConfigured(f"{name} must be a number from 1 to 3600, such as {usually}.")


def run_memory_mb() -> int:
    with suppress(ValueError):
        if 100 <= (megabytes := int(text("TICKWELL_RUN_MEMORY_MB") or 1024)) <= 10_000_000:
            return megabytes
    raise ImproperlyConfigured("TICKWELL_RUN_MEMORY_MB must be a whole number from 100 up, such as 2048.")


def api_token() -> str:
    return text("TICKWELL_TOKEN")


def log_level() -> str:
    if (level := text("TICKWELL_LOG_LEVEL").upper() or "WARNING") not in LOG_LEVELS:
        raise ImproperlyConfigured(f"TICKWELL_LOG_LEVEL must be one of {', '.join(LOG_LEVELS)}.")
    return level


def system_zone() -> str:
    """Empty if the machine doesn't say. Django goes on to overwrite TZ, so child processes inherit the answer."""
    if SYSTEM_ZONE not in os.environ:
        try:
            os.environ[SYSTEM_ZONE] = get_localzone_name() or "UTC"
        except (ZoneInfoNotFoundError, ValueError):
            os.environ[SYSTEM_ZONE] = ""
    return os.environ[SYSTEM_ZONE]


def public_url() -> str:
    """Spelt as a browser spells an origin, since that is what it is compared with."""
    if not (url := text("TICKWELL_URL")):
        return ""
    with suppress(ValueError, KeyError):
        parts = urlsplit(url)
        usual_port = {"http": 80, "https": 443}[parts.scheme]
        host, _ = split_domain_port(parts.netloc.encode("idna").decode())
        if host and not (parts.path.strip("/") or parts.query or parts.fragment):
            return f"{parts.scheme}://{host}" + ("" if parts.port in (None, usual_port) else f":{parts.port}")
    raise ImproperlyConfigured(
        "TICKWELL_URL must be the address that people open, such as https://tickwell.example.com: "
        "http:// or https://, a host, perhaps a port, and no path."
    )


def trusted_proxies() -> list[IPv4Network | IPv6Network]:
    try:
        return [ip_network(each, strict=False) for each in text("TICKWELL_TRUSTED_PROXIES").replace(",", " ").split()]
    except ValueError:
        raise ImproperlyConfigured(
            "TICKWELL_TRUSTED_PROXIES must list IP addresses or networks, such as 127.0.0.1, 10.0.0.0/24."
        ) from None


def broker_url() -> str:
    url = text("TICKWELL_BROKER_URL")
    with suppress(ValueError):
        if not url or ((parts := urlsplit(url)).scheme in BROKERS and "://" in url and parts.port != 0):
            return url
    raise ImproperlyConfigured(
        "TICKWELL_BROKER_URL must be the address of Redis or RabbitMQ, such as redis://host:6379/0 or "
        "amqp://user:password@host:5672/."
    )


def database(home: Path) -> dict[str, Any]:
    if not (url := text("TICKWELL_DATABASE_URL")):
        return {"ENGINE": SQLITE, "NAME": str(home / "tickwell.sqlite3")}
    if found := database_at(url):
        return found
    raise ImproperlyConfigured(
        f"TICKWELL_DATABASE_URL must be the address of a PostgreSQL database, such as {POSTGRESQL_EXAMPLE}. "
        "Leave it out to use the embedded database."
    )


def database_at(url: str) -> dict[str, Any] | None:
    """Django's settings for it, or None unless it is a database that Tickwell can keep its data in."""
    with suppress(ValueError):
        parts = urlsplit(url)
        if environ.Env.DB_SCHEMES.get(parts.scheme) in (POSTGRESQL, SQLITE) and "@" not in parts.path + parts.fragment:
            found: dict[str, Any] = environ.Env.db_url_config(url)
            if "://" in url and found["NAME"] not in ("", ":memory:"):
                return found
    return None
