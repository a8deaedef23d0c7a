"""How fast a chain of dependencies runs, and what runs cost while they wait."""

import time
from tempfile import TemporaryDirectory

from benchmarks.contenders import running
from benchmarks.scheduling import OURS, show
from tests.support.servers import eventually

LINKS = 100
WAITING = 10_000
MEASURED_SECONDS = 60


def dependencies(*, peers: bool) -> None:
    """A chain of 100 schedules, and 10,000 runs that wait for another integration or each for a file of its own."""
    for name in OURS:
        with running(name, [0] * LINKS, wait_for=[{"integration": "FEED_#BEFORE#"}]) as contender:
            timings = contender.timings()
        seconds = max(timing.finished for timing in timings) - timings[0].due
        show(name, f"a chain of {len(timings)} in {seconds:.2f} s")
    for name in OURS:
        show(name, _waiting(name, "an integration", {"integration": "FEED_0"}))
        show(name, _waiting(name, "a file each", {"connection": "bank", "pattern": "statement-#N#-*.csv"}))


def _waiting(name: str, what: str, dependency: dict[str, str]) -> str:
    """The first schedule, which waits for nothing, is not due until long after the others."""
    with TemporaryDirectory() as folder:
        bank = {"bank": {"type": "folder", "path": folder}}
        with running(name, [3600] + [0] * WAITING, wait_for=[dependency], connections=bank) as contender:
            count = contender.installation.database
            # Tickwell checks each version once, a minute after it starts. That has nothing to do with waiting.
            eventually(lambda: time.sleep(5) or count("select count(*) from dashboard_review")[0][0] > WAITING, 600)
            assert count("select count(*) from runs_run where status = 'waiting'") == [(WAITING,)]
            before = contender.processor_seconds()
            time.sleep(MEASURED_SECONDS)
            share = (contender.processor_seconds() - before) / MEASURED_SECONDS
    return f"{WAITING:,} waiting for {what}: {share:.1%} of a core in all"
