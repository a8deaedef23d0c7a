"""Makes this release's folder of fixtures, by filling a real installation and taking its backup and exports."""

import os
import shutil
import sqlite3
import sys
import tomllib
from argparse import ArgumentParser
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import django

HERE = Path(__file__).parent
# Tables whose rows last only while work is in hand, or that are filled again by themselves.
PASSING = {
    "audit.Pending",
    "dashboard.Review",
    "designer.EarlierDraft",
    "designer.Findings",
    "failed_records.Sighting",
    "runs.Worker",
    "runtimes.Heartbeat",
    "waiting.Recheck",
}


def main():
    parser = ArgumentParser(prog="python -m tests.upgrade.make_fixtures", description=__doc__)
    parser.add_argument("--replace", action="store_true", help="make them again, for a version that is not released")
    replace = parser.parse_args().replace
    folder = HERE / tomllib.loads((HERE.parents[1] / "pyproject.toml").read_text())["project"]["version"]
    if folder.exists() and not replace:
        sys.exit(f"{folder} is there already. Raise the version, or give --replace if this one is not released.")

    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from tests.support.installation import Forked
    from tests.upgrade.filling import fill

    with TemporaryDirectory(prefix="tickwell-") as scratch:
        (made := Path(scratch, "fixtures")).mkdir()
        with Forked(Path(scratch, "home")) as installation:
            fill(installation, made)
        if empty := empty_tables(installation.home / "tickwell.sqlite3"):
            sys.exit(f"Nothing is stored in {', '.join(empty)}. Add to tests/upgrade/filling.py.")
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(made, folder)
    print(f"Made {folder}")


def empty_tables(file):
    from django.apps import apps

    ours = [model._meta for model in apps.get_models() if not model.__module__.startswith(("django.", "axes."))]
    with closing(sqlite3.connect(file)) as database:
        empty = [each.label for each in ours if not database.execute(f"select 1 from {each.db_table}").fetchone()]
    return sorted(set(empty) - PASSING)


if __name__ == "__main__":
    main()
