from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from console.installation import backup
from console.management.base import InstallationCommand


class Command(InstallationCommand):
    help = "Copies an embedded installation, keys included, to one file. Tickwell may be running."
    needs_installation = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")

    def prepare(self) -> None:
        backup.require_embedded()
        super().prepare()

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        backup.write(file)
        self.stdout.write(f"Wrote {file}. It holds the keys to every stored secret, so keep it safe.")
