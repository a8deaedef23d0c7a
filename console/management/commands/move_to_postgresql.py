from argparse import ArgumentParser
from typing import Any

from console.installation import moving
from console.management.base import InstallationCommand


class Command(InstallationCommand):
    help = "Moves an embedded installation to an empty PostgreSQL database. Tickwell must be stopped."
    needs_installation = True
    shares_home = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "url", metavar="URL", help="postgres://user@host/database; PGPASSWORD may hold the password"
        )

    def handle(self, *args: Any, url: str, **options: Any) -> None:
        counts = moving.move(url)
        self.stdout.write(
            f"Moved {sum(counts.values()):,} rows in {len(counts)} tables, and counted them there. "
            "Set TICKWELL_DATABASE_URL to that address, keep the same keys, and start Tickwell."
        )
