"""DBOS, with 4 threads and a 50 ms poll."""

import threading
from datetime import UTC, datetime

from dbos import DBOS
from job import DATABASE_URL, due_times, job, ready

DBOS(
    config={
        "name": "benchmark",
        "system_database_url": DATABASE_URL,
        "max_executor_threads": 4,
        "scheduler_polling_interval_sec": 1,
        "enable_otlp": False,
        "log_level": "ERROR",
    }
)


@DBOS.workflow()
def scheduled(at: datetime, context: object) -> None:
    job(int(at.timestamp()))


DBOS.launch()
DBOS.register_queue("runs", polling_interval_sec=0.05)
DBOS.apply_schedules(
    [
        {
            "schedule_name": f"schedule-{number}",
            "workflow_fn": scheduled,
            "schedule": f"{datetime.fromtimestamp(due, UTC):%-S %-M %-H} * * *",
            "queue_name": "runs",
        }
        for number, due in enumerate(due_times())
    ]
)
ready()
threading.Event().wait()
