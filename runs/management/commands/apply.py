from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

from console.common.wording import counted
from runs.management.configuration import ConfigurationCommand, files_in, text_of
from runs.operations.configuration.applying import MAX_BYTES, MAX_FILES


class Command(ConfigurationCommand):
    help = "Shows how a folder of YAML differs from what is stored, and applies it as the user of TICKWELL_TOKEN."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--dry-run", action="store_true", help="check and show the differences, and change nothing")
        parser.add_argument(
            "--accept-losses",
            action="store_true",
            help="agree to lose rows, columns, skips and drafts, as the files ask",
        )
        parser.add_argument("--reason", default="", help="for the approver, if it needs approval")
        parser.add_argument("--ticket", default="", help="for the approver, if it needs approval")

    def handle(self, *args: Any, folder: Path, dry_run: bool, accept_losses: bool, **options: Any) -> None:
        body = {"files": _read(folder), "dry_run": dry_run, "accept_losses": accept_losses}
        query = {name: options[name] for name in ("runtime", "reason", "ticket") if options[name]}
        reply = self.call("POST", "/configuration/apply", query, body)
        for each in reply["differences"]:
            self.stdout.write(f"{'+' if each['action'] == 'add' else '~'} {each['file']}")
            for line in each["lines"]:
                self.stdout.write(f"    {line}")
        self.stdout.write(_outcome(reply, dry_run))


def _read(folder: Path) -> dict[str, str]:
    if not folder.is_dir():
        raise CommandError(f"{folder} is not a folder.")
    if not (files := dict(files_in(folder))):
        raise CommandError(f"There is no .yaml file in {folder}. `tickwell export` writes a folder to start from.")
    if len(files) > MAX_FILES or sum(file.stat().st_size for file in files.values()) > MAX_BYTES:
        raise CommandError(f"One apply takes at most {MAX_FILES:,} files, and {MAX_BYTES // 10**6} MB.")
    return {path: text_of(path, file) for path, file in files.items()}


def _outcome(reply: dict[str, Any], dry_run: bool) -> str:
    if not (actions := [each["action"] for each in reply["differences"]]):
        return f"No changes: {counted(reply['unchanged'], 'file')} checked."
    counts = f"{actions.count('add'):,} new, {actions.count('change'):,} changed, {reply['unchanged']:,} unchanged."
    if dry_run:
        return f"Dry run: {counts} Nothing was applied." + " It would need approval." * bool(reply["needs_approval"])
    if "change" in reply:
        return f"Proposed as change {reply['change']['id']}: {counts} Nothing is applied until it has approval."
    return f"Applied: {counts}"
