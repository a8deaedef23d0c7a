"""The demo in its short form, started as `make demo` starts it."""

import re
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.support.installation import Installation, LiveApi


@contextmanager
def demo(folder, **environment):
    """Yields the installation, with `passwords` by user name and `api` as its administrator."""
    checkout = str(Path(__file__).parents[2])
    with Installation(folder / "home", [sys.executable, "-m", "docs.demo"], PYTHONPATH=checkout, **environment) as run:
        run.serve("--days=2")
        installation = Installation(folder / ".demo" / "home")
        installation.url = run.url
        installation.passwords = dict(re.findall(r"^  (\w+) +(\S+)$", run.log.read_text(), re.MULTILINE))
        installation.api = LiveApi(run.url, installation.run("token", "administrator").stdout.strip())
        yield installation
