"""A line in the log for each run that ends."""

import logging
from collections.abc import Sequence
from functools import partial

from django.db import transaction

from console.logs import about_run
from runs.models import Run, Status

LEVELS: dict[str, int] = {Status.FAILED: logging.WARNING, Status.INTERRUPTED: logging.WARNING}

logger = logging.getLogger("runs")


def log_once_committed(runs: Sequence[Run]) -> None:
    if worth_a_line := [run for run in runs if logger.isEnabledFor(_level(run))]:
        transaction.on_commit(partial(_log, worth_a_line))


def _log(runs: Sequence[Run]) -> None:
    for run in runs:
        line = f"{run.integration_code} on {run.runtime_code}: {run.status}. {run.reason}"  # never reason_detail
        with about_run(run.pk):
            logger.log(_level(run), "%s", " ".join(line.split()))


def _level(run: Run) -> int:
    return LEVELS.get(run.status, logging.INFO)
