"""The `tickwell` command, which is also `python manage.py`."""

import logging
import os
import sys
from importlib.metadata import version

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import BaseCommand, ManagementUtility, get_commands
from django.db import OperationalError
from django.utils.module_loading import import_string

PACKAGES = ("console", "schedules", "runs")
FIRST = ("serve", "web", "scheduler", "worker", "adduser", "token", "resetlink", "backup", "restore")
INTERNAL = ("engine",)


class Commands(ManagementUtility):
    def fetch_command(self, subcommand: str) -> BaseCommand:
        if subcommand == "migrate":
            command: BaseCommand = import_string("console.management.migrate.Command")()
            return command
        return super().fetch_command(subcommand)

    def main_help_text(self, commands_only: bool = False) -> str:
        if commands_only:
            return super().main_help_text(commands_only)
        own = [name for name, app in get_commands().items() if app.startswith(PACKAGES) and name not in INTERNAL]
        helps = {name: self.fetch_command(name).help for name in dict.fromkeys([*FIRST, *sorted(own), "migrate"])}
        return "\n".join(
            [
                "Usage: tickwell COMMAND [OPTIONS]\n",
                *(f"  {name:20}{text}" for name, text in helps.items()),
                "\n`tickwell COMMAND --help` explains one. `tickwell help --commands` lists Django's commands too.",
            ]
        )


def main() -> None:
    if sys.argv[1:] in (["--version"], ["version"]):
        print(version("tickwell"))
        return
    os.environ["DJANGO_SETTINGS_MODULE"] = "console.settings"
    logging.captureWarnings(True)
    try:
        settings.HOME  # noqa: B018  (reads the environment now: Django would put off a fault until it is a traceback)
        Commands(["tickwell", *sys.argv[1:]]).execute()
    except ImproperlyConfigured as error:
        sys.exit(str(error))
    except OperationalError as error:
        sys.exit(f"The database can't be used: {error}")


if __name__ == "__main__":
    main()
