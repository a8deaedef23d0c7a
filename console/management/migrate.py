"""`tickwell migrate`. It is not in `commands/`, where it would also replace Django's own for other databases."""

from console.installation import schema
from console.management.base import InstallationCommand


class Command(InstallationCommand, schema.Migrate):
    help = "Creates or upgrades the tables. Tickwell must be stopped."
    uses_keys = False
    shares_home = False

    def prepare_tables(self) -> None:
        schema.open_database()
