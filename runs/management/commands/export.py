import re
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

from console.common.wording import counted
from console.integrations.deployments import runtime_named
from runs.management.configuration import ConfigurationCommand, files_in
from runs.operations.configuration import exporting

_PATH = re.compile(r"[a-z-]+/[\w-]+\.yaml", re.ASCII)


class Command(ConfigurationCommand):
    help = "Writes integrations, calendars, tables, alert rules and connections to a folder, as YAML with no secrets."

    def handle(self, *args: Any, folder: Path, runtime: str, **options: Any) -> None:
        if self.url or self.token:
            reply = self.call("GET", "/configuration", {"runtime": runtime})
            files, notes = reply["files"], reply["notes"]
        else:
            files, notes = exporting.export(runtime_named(runtime), by=None)
        if strange := [path for path in files if not _PATH.fullmatch(path)]:
            raise CommandError(f"The server sent a file that does not belong in the folder: {strange[0]!r}")
        folder.mkdir(parents=True, exist_ok=True)
        changed = sum(_write(folder / path, text.encode()) for path, text in files.items())
        self.stdout.write(f"Exported {counted(len(files), 'file')} to {folder}: {changed:,} new or changed.")
        others = [path for path, _ in files_in(folder) if path not in files]
        for line in [*notes, *(f"{path} is not part of this export, and was left as it is." for path in others)]:
            self.stdout.write(line)


def _write(file: Path, content: bytes) -> bool:
    if file.exists() and file.read_bytes() == content:
        return False
    file.parent.mkdir(exist_ok=True)
    partial = file.with_name(f".{file.name}")  # so that a full disk leaves no half file, which apply might take
    partial.write_bytes(content)
    partial.replace(file)
    return True
