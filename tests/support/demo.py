"""The demo in its short form, started as `make demo` starts it."""

import re
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.support.installation import LISTENING, Forked, Installation, LiveApi
from tests.support.servers import eventually


@contextmanager
def demo(folder, **environment):
    """Yields the installation, with `passwords` by user name and `api` as its administrator."""
    checkout = str(Path(__file__).parents[2])
    with Installation(folder / "home", [sys.executable, "-m", "docs.demo"], PYTHONPATH=checkout, **environment) as run:
        process = run.start("--days=2", "--port", run.port)
        eventually(lambda: process.poll() is not None or LISTENING in run.log.read_text(), 600)
        eventually(run.answers)
        installation = Forked(folder / ".demo" / "home")
        installation.url = run.url
        installation.passwords = dict(re.findall(r"^  (\w+) +(\S+)$", run.log.read_text(), re.MULTILINE))
        installation.api = LiveApi(run.url, installation.run("token", "administrator").stdout.strip())
        yield installation
