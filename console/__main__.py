"""The `tickwell` command, which is also `python manage.py`."""

import os
import sys

from django.core.management import execute_from_command_line


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "console.settings"
    execute_from_command_line(["tickwell", *sys.argv[1:]])


if __name__ == "__main__":
    main()
