"""One integration's charts: how long its recent runs took, and how many records they handled."""

from collections.abc import Sequence

from django.utils import timezone

from console.common.wording import counted, duration
from console.pages.shared.charts import Chart, ChartColumn, chart
from console.pages.shared.statuses import tone
from runs.models import Run

RUNS = 40


def durations(runs: Sequence[Run]) -> Chart:
    return chart([_column(run, run.seconds or 0, duration(run.seconds)) for run in runs], duration, least_columns=RUNS)


def records(runs: Sequence[Run]) -> Chart:
    numbers = [(run, _records(run)) for run in runs]
    return chart([_column(run, n, counted(n, "record")) for run, n in numbers], "{:,.0f}".format, least_columns=RUNS)


def _records(run: Run) -> int:
    """What its last step that wrote or sent records wrote or, if none did, what its last step with records gave."""
    counting = [step for step in run.steps if step["records"] is not None]
    chosen = [step for step in counting if step["wrote"]] or counting
    return chosen[-1]["records"] if chosen else 0


def _column(run: Run, amount: float, words: str) -> ChartColumn:
    title = f"Run {run.pk}, {timezone.localtime(run.started_at):%d %b %H:%M}: {run.status}, {words}"
    return ChartColumn(title, [(tone(run.status), amount)], run.get_absolute_url())
