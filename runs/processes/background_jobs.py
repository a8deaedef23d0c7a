from collections.abc import Callable
from threading import Event

from runs.alerts.loop import keep_alerting
from runs.dashboard.reviews import keep_reviewing
from runs.processes.retention import keep_pruning
from runs.scheduler.loop import Scheduler
from runs.seals.sealing import keep_sealing


def duties() -> list[Callable[[Event], None]]:
    """All that a scheduler's process does. Each gets a thread, so that none delays a due time."""
    return [Scheduler().run, keep_alerting, keep_sealing, keep_pruning, keep_reviewing]
