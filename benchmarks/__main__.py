"""Measures Tickwell beside its peers, on this machine, in one go: `make bench`, or `make bench ARGS="burst idle"`.

Tickwell runs as real processes with default settings. It needs Linux, PostgreSQL at TEST_POSTGRES_URL, and
redis-server on PATH. Each peer is installed into an environment of its own under .benchmarks.
"""

import argparse
import os
import platform
import signal
import time
from importlib import import_module
from pathlib import Path

import django

from benchmarks import environments

SECTIONS = {
    "burst": "scheduling",
    "waiting": "scheduling",
    "lateness": "scheduling",
    "together": "scheduling",
    "idle": "scheduling",
    "dependencies": "dependencies",
    "pipeline": "pipeline",
    "postgres": "pipeline",
    "steps": "records",
    "workbooks": "workbooks",
    "layouts": "layouts",
    "joins": "joins",
    "packing": "packing",
    "calls": "calls",
    "pages": "pages",
    "today": "today",
    "configuration": "configuration",
    "history": "wide",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)} (default: all)")
    parser.add_argument("--alone", action="store_true", help="leave out the peers")
    parser.add_argument(
        "--without", action="append", default=[], choices=["beat", "dbos"], help="leave out a slow scheduling peer"
    )
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"there is no section called {min(unknown)}")

    environments.left_out.update(options.without)
    # The support that is shared with the tests imports models. Each installation has settings of its own.
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it ends what it started
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    for name in options.sections or SECTIONS:
        section = getattr(import_module(f"benchmarks.{SECTIONS[name]}"), name)
        print(f"\n{section.__doc__} (load average {os.getloadavg()[0]:.1f})", flush=True)
        began, stolen = time.monotonic(), stolen_seconds()
        section(peers=not options.alone)
        share = (stolen_seconds() - stolen) / (time.monotonic() - began)
        print(f"Other virtual machines took {share:.0%} of a core meanwhile.", flush=True)


def stolen_seconds() -> float:
    return int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")


main()
