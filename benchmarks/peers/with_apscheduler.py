"""APScheduler with its jobs in PostgreSQL. It keeps no history of runs."""

import threading
from datetime import UTC, datetime

from apscheduler.jobstores.sqlalchemy import SQLAlchemyJobStore
from apscheduler.schedulers.background import BackgroundScheduler
from job import DATABASE_URL, due_times, job, ready

store = SQLAlchemyJobStore(DATABASE_URL.replace("postgresql://", "postgresql+psycopg://"))
# By default a job that is noticed a second late is dropped.
scheduler = BackgroundScheduler(jobstores={"default": store}, job_defaults={"misfire_grace_time": None}, timezone=UTC)
for due in due_times():
    at = datetime.fromtimestamp(due, UTC)
    scheduler.add_job(job, "cron", args=[due], hour=at.hour, minute=at.minute, second=at.second)
scheduler.start()
ready()
threading.Event().wait()
