import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings

from console.common.wording import counted
from console.connectors.sftp.declaration import HELD
from console.installation import backup, restore
from console.management.base import InstallationCommand
from runs.management.commands.after_restore import advice
from runs.operations import restoring


class Command(InstallationCommand):
    help = "Puts a backup back. Tickwell must be stopped."
    shares_home = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")
        parser.add_argument("--replace", action="store_true", help="replace an installation without asking")

    def prepare(self) -> None:
        backup.require_embedded()  # and no more: the database that is there may be damaged

    def handle(self, *args: Any, file: Path, replace: bool, **options: Any) -> None:
        restored = restore.restore(file, may_replace=lambda: replace or _agrees())
        restoring.finish(restored.manifest.made_at, file)
        self.stdout.write(f"Restored the backup of {restored.manifest.made_at:%Y-%m-%d %H:%M} UTC to {settings.HOME}.")
        if restored.kept:
            self.stdout.write(f"What was there is kept as {', '.join(path.name for path in restored.kept)}.")
        if restored.held:
            self.stdout.write(
                f"Put back {counted(restored.held, 'file')} that SFTP servers had removed. Runs will take what is "
                f"under {settings.HOME / HELD}, so delete from there whatever was delivered after the backup."
            )
        for key in restored.overridden:
            self.stdout.write(f"{key.variable} is not the backup's key. Unset it, or set it to what {key.file} holds.")
        self.stdout.write("\n".join(advice()))


def _agrees() -> bool:
    question = f"{settings.HOME} already holds an installation. Replace it? Its files will be kept. [y/N] "
    return sys.stdin.isatty() and input(question).strip().lower() in ("y", "yes")
