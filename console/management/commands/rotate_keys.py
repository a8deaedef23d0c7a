from argparse import ArgumentParser
from typing import Any

from console.installation import rotation
from console.management.base import InstallationCommand


class Command(InstallationCommand):
    help = "Changes the encryption key and the secret key."
    needs_installation = True
    shares_home = False
    uses_keys = False  # it checks them itself, unless they are lost

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--lost", action="store_true", help="go on with the keys at hand, and give up secrets stored under others"
        )

    def handle(self, *args: Any, lost: bool, **options: Any) -> None:
        rotated = rotation.rotate(lost=lost)
        for key in rotated.keys:
            self.stdout.write(f"Changed the {key} key.")
            if len(key.in_use()) > 1:
                source = key.file if key.is_in_file else key.variable
                self.stdout.write(f"Now keep only the first key in {source}, on every part, and restart them.")
        for holder in rotated.unreadable:
            self.stdout.write(f"The secrets of the {holder} are under none of these keys. Enter them again.")
