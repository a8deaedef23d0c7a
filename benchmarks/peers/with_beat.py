"""django-celery-beat and a Celery worker on Redis, with history in django-celery-results."""

import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

import django
from celery import Celery
from django.conf import settings
from django.core.management import call_command
from job import DATABASE_URL, due_times, job, ready

url = urlsplit(DATABASE_URL)
database = {
    "NAME": url.path[1:],
    "USER": url.username,
    "PASSWORD": url.password,
    "HOST": url.hostname,
    "PORT": url.port,
}
settings.configure(
    DATABASES={"default": {"ENGINE": "django.db.backends.postgresql", "CONN_MAX_AGE": None, **database}},
    INSTALLED_APPS=["django_celery_beat", "django_celery_results"],
    TIME_ZONE="UTC",
)
django.setup()
app = Celery("benchmark", broker=os.environ["BENCHMARK_BROKER_URL"], backend="django-db")
app.task(name="job")(job)

if sys.argv[1:]:
    app.start(sys.argv[1:])
else:
    from django_celery_beat.models import IntervalSchedule, PeriodicTask

    call_command("migrate", verbosity=0)
    # A crontab can't name a second, so each task is a daily interval whose last run was a day before its due time.
    daily = IntervalSchedule.objects.create(every=1, period="days")
    PeriodicTask.objects.bulk_create(
        PeriodicTask(
            name=f"task-{number}",
            task="job",
            args=f"[{due}]",
            interval=daily,
            last_run_at=datetime.fromtimestamp(due, UTC) - timedelta(days=1),
        )
        for number, due in enumerate(due_times())
    )
    subprocess.Popen([sys.executable, __file__, "worker", "--concurrency=2", "--without-gossip", "--without-mingle"])
    ready()
    app.start(["beat", "--scheduler=django_celery_beat.schedulers:DatabaseScheduler"])
