"""`make demo`: fills a separate installation in ./.demo afresh, and serves it."""

import fcntl
import logging
import os
import shutil
import sys
from argparse import ArgumentParser
from pathlib import Path

import django

from docs.demo import partners

FOLDER = Path(".demo").absolute()
MANAGE = Path(__file__).resolve().parents[2] / "manage.py"


def main() -> None:
    parser = ArgumentParser(prog="python -m docs.demo", description=__doc__)
    parser.add_argument("--port", default="8001")
    parser.add_argument("--days", type=int, default=21, choices=range(2, 31), metavar="2..30", help="of history")
    options = parser.parse_args()

    partners_url = partners.start()
    claim_folder()
    print(f"Making {options.days} days of history in {FOLDER} …", flush=True)
    passwords = fill(options.days, partners_url)
    print("\nSign in as any of these:\n")
    for name, password in passwords.items():
        print(f"  {name:16}{password}")
    print(flush=True)
    os.execv(sys.executable, [sys.executable, str(MANAGE), "serve", "--port", options.port])


def claim_folder() -> None:
    """Empties it, and points every setting at it. The lock lasts as long as the server does."""
    FOLDER.mkdir(mode=0o700, exist_ok=True)
    lock = os.open(FOLDER, os.O_RDONLY)
    os.set_inheritable(lock, True)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        sys.exit("The demo is already running. Stop it with Ctrl-C first.")
    for name in ("home", "company"):
        shutil.rmtree(FOLDER / name, ignore_errors=True)
    for name in [name for name in os.environ if name.startswith("TICKWELL_")]:
        del os.environ[name]
    os.environ |= {"TICKWELL_HOME": str(FOLDER / "home"), "DJANGO_SETTINGS_MODULE": "console.settings"}


def fill(days: int, partners_url: str) -> dict[str, str]:
    django.setup()
    from django.conf import settings
    from django.db import connection

    from console.installation import keys, schema
    from docs.demo import story
    from docs.demo.company import Company

    settings.ALLOWED_HOSTS.append("testserver")  # the name under which the story calls the API, in this process
    logging.disable(logging.WARNING)  # the story has failed runs on purpose
    schema.prepare(upgrade=True)
    keys.require_match()
    connection.cursor().execute("PRAGMA synchronous=OFF")
    passwords = story.tell(Company(FOLDER / "company", partners_url), days)
    connection.close()
    return passwords


if __name__ == "__main__":
    main()
