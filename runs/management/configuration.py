"""What `export` and `apply` share: the folder of files, and the API that they call as the token's user."""

import json
import os
import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from io import TextIOWrapper
from pathlib import Path
from typing import Any

import httpx2
from django.core.management.base import BaseCommand, CommandError
from django.core.wsgi import get_wsgi_application

from console import environment
from console.management.base import InstallationCommand
from console.runtimes import DEFAULT_RUNTIME

ENDINGS = (".yaml", ".yml")
TIMEOUT = httpx2.Timeout(600, connect=15)


class ConfigurationCommand(InstallationCommand):
    """With --url it needs no installation on this machine. Without, it calls this one's API inside its own process."""

    needs_installation = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("folder", metavar="DIR", type=Path)
        parser.add_argument("--url", help="the console's address (default: the installation on this machine)")
        parser.add_argument("--runtime", default=DEFAULT_RUNTIME, help="the runtime whose versions and schedules count")

    def execute(self, *args: Any, **options: Any) -> Any:
        self.url, self.token = options["url"], environment.api_token()
        if isinstance(sys.stdout, TextIOWrapper):  # a pipeline's log may not take every character
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            return BaseCommand.execute(self, *args, **options) if self.url else super().execute(*args, **options)
        except OSError as error:
            raise CommandError(f"A file can't be used: {error}") from None

    def call(self, method: str, path: str, query: dict[str, str], body: Any = None) -> dict[str, Any]:
        if not (self.token.isascii() and self.token.isprintable() and self.token):
            raise CommandError(
                "Set TICKWELL_TOKEN to an API token. Make one under Preferences, or with `tickwell token`."
            )
        url = (self.url or "http://localhost").rstrip("/").removesuffix("/api/v1")
        transport = None if self.url else httpx2.WSGITransport(get_wsgi_application())
        headers = {"Authorization": f"Bearer {self.token}"}
        doubt = "" if method == "GET" else " It may have been applied all the same. A dry run will tell."
        try:
            with httpx2.Client(transport=transport, headers=headers, timeout=TIMEOUT) as client:
                response = client.request(method, f"{url}/api/v1{path}", params=query, json=body)
        except (httpx2.InvalidURL, httpx2.UnsupportedProtocol):
            raise CommandError("--url must be the console's address, such as https://tickwell.example.com.") from None
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            raise CommandError(f"{url} can't be reached: {error}") from None
        except httpx2.HTTPError as error:
            raise CommandError(f"{url} gave no answer: {error}.{doubt}") from None
        if not response.headers.get("Content-Type", "").startswith("application/json"):
            moved = f" It leads to {response.headers['Location']}." if response.has_redirect_location else ""
            advice = doubt if response.is_server_error else " Check --url."
            raise CommandError(f"{url} answered {response.status_code}, and not as Tickwell does.{moved}{advice}")
        reply: dict[str, Any] = response.json()
        if not response.is_success:
            raise CommandError(_refusal(reply))
        return reply


def files_in(folder: Path) -> Iterator[tuple[str, Path]]:
    """The YAML files at any depth, by their paths within the folder. What is hidden, as .git is, is passed over."""

    def refuse(error: OSError) -> None:
        raise error

    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for file in (Path(parent, name) for name in sorted(names) if not name.startswith(".")):
            if file.suffix.lower() in ENDINGS:
                yield file.relative_to(folder).as_posix(), file


def text_of(path: str, file: Path) -> str:
    content = file.read_bytes()
    try:
        if "\x00" not in (text := content.decode(json.detect_encoding(content))):
            return text
    except UnicodeError:
        pass
    raise CommandError(f"{path}: The file is not text. Save it as UTF-8.")


def _refusal(reply: dict[str, Any]) -> str:
    if not (errors := reply.get("errors")):
        return str(reply.get("detail"))
    return "\n".join(["Nothing was changed.", *(f"  {each['field']}: {each['message']}" for each in errors)])
