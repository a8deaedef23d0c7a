import re
from pathlib import Path

import pytest
from django.core.exceptions import ImproperlyConfigured

from console import environment
from tests.installation.conftest import refusal

READERS = {
    "TICKWELL_URL": environment.public_url,
    "TICKWELL_DATABASE_URL": lambda: environment.database(Path()),
    "TICKWELL_BROKER_URL": environment.broker_url,
    "TICKWELL_LEASE_SECONDS": lambda: environment.seconds("TICKWELL_LEASE_SECONDS", usually=30),
    "TICKWELL_RUN_MEMORY_MB": environment.run_memory_mb,
    "TICKWELL_STALL_SECONDS": lambda: environment.seconds("TICKWELL_STALL_SECONDS", usually=60),
    "TICKWELL_LOG_LEVEL": environment.log_level,
    "TICKWELL_TRUSTED_PROXIES": environment.trusted_proxies,
    "TICKWELL_SECRET_KEY": lambda: environment.keys("TICKWELL_SECRET_KEY", Path()),
    "TICKWELL_HOME": environment.home,
}
WRONG = {
    "TICKWELL_URL": ["example.com", "ftp://a", "https://", "https://a/b", "https://a:99999", "http://[", "http://a b"],
    "TICKWELL_DATABASE_URL": [
        *("mysql://ada:hunter2@db/tickwell", "postgres://db", "postgres://ada:hunter2/x@db/tickwell"),
        *("postgres://db:port/tickwell", "host=db", "sqlite://:memory:", "postgres"),
    ],
    "TICKWELL_BROKER_URL": ["localhost:6379", "memory://", "redis://:hunter2@host:port"],
    "TICKWELL_RUN_MEMORY_MB": ["1 GB", "0", "99", "1.5"],
    "TICKWELL_LEASE_SECONDS": ["30s", "0", "-1", "nan", "inf", "1,5"],
    "TICKWELL_LOG_LEVEL": ["loud"],
    "TICKWELL_TRUSTED_PROXIES": ["*", "proxy.example.com"],
    "TICKWELL_SECRET_KEY": [" , "],
    "TICKWELL_HOME": [f"{__file__}/home"],
}


@pytest.mark.parametrize(("name", "value"), [(name, value) for name in WRONG for value in WRONG[name]])
def test_a_wrong_value_is_named_and_not_quoted(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(ImproperlyConfigured, match=name) as caught:
        READERS[name]()
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("typed", "origin"),
    [
        (" HTTPS://Tickwell.Example.com:443/ ", "https://tickwell.example.com"),
        ("http://[::1]:8000", "http://[::1]:8000"),
        ("https://büro.example:8443", "https://xn--bro-hoa.example:8443"),
    ],
)
def test_the_address_is_spelt_as_browsers_send_it(monkeypatch, typed, origin):
    monkeypatch.setenv("TICKWELL_URL", typed)
    assert environment.public_url() == origin


def test_the_command_says_it_in_a_sentence(installation):
    installation.environment["TICKWELL_DATABASE_URL"] = "mysql://db/tickwell"
    assert refusal(installation, "serve").startswith("TICKWELL_DATABASE_URL must be the address of a PostgreSQL")
    installation.environment["TICKWELL_DATABASE_URL"] = f"postgres://127.0.0.1:{installation.port}/tickwell"
    for command in ("migrate", "showmigrations"):
        assert "The database can't be used" in refusal(installation, command)


def test_help_lists_tickwells_commands_and_the_manual_has_them_and_every_variable(installation):
    commands = re.findall(r"^  (\w+)  +[A-Z]", installation.run("--help").stdout, re.MULTILINE)
    assert commands[:4] == ["serve", "web", "scheduler", "worker"]
    assert "runserver" not in commands
    manual = (Path(__file__).parents[2] / "docs/reference/running.md").read_text()
    assert [name for name in [*commands, *READERS] if f"| `{name}" not in manual] == []
