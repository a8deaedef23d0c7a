"""What the log holds of a run as it ends. It goes into the steps' reports, which outlast the log and are sealed.

A report alone can't tell what is unanswered, and that of a run whose process died lags behind what it sent.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

from django.db.models import Count, Q, Sum
from django.db.models.functions import Length

from console.flows.deliveries.entries import WHOLE
from console.flows.deliveries.identities import PACKED_BYTES
from runs.deliveries.models import Delivery, DeliveryState
from runs.failed_records.models import FailedRecord
from runs.models import Run, Status


def add_to_reports(runs: Sequence[Run]) -> None:
    for run in runs:
        has_items = any(report.get("set_aside") or report.get("offered_again") for report in run.steps)
        is_clean = run.status == Status.SUCCEEDED and not has_items
        if run.steps and not is_clean and (tallies := _by_step(run)):
            run.steps = [each | {"log": tallies[each["id"]]} if each["id"] in tallies else each for each in run.steps]


def _by_step(run: Run) -> dict[str, dict[str, int]]:
    """How many records were `delivered` and `unanswered`, and how many of the latter the step itself has `listed` as
    failed records.

    `delivered_whole` and `unanswered_whole` count effects that don't tell how many records they had.
    """
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    entries = Delivery.objects.filter(Q(run_id=run.pk) | Q(resent_by=run.pk), deployment=run.deployment_id or 0)
    groups = entries.values_list("step", "state", "answers").annotate(
        Count("pk"), size=Sum(Length("identities")), whole=Count("pk", filter=Q(about=WHOLE))
    )
    for step, state, refused, effects, size, whole in groups.order_by():
        records = size // PACKED_BYTES - effects * len(refused)
        if state == DeliveryState.DELIVERED:
            tallies[step].update(delivered=records, delivered_whole=whole)
        else:
            tallies[step].update(unanswered=records, unanswered_whole=whole)
    if unsure := [step for step, tally in tallies.items() if tally["unanswered"]]:
        listed = FailedRecord.objects.filter(run=run.pk, step__in=unsure).exclude(delivery="")
        for step, count in listed.values_list("step").annotate(Count("pk")).order_by():
            tallies[step]["listed"] = count
    return {step: dict(+tally) for step, tally in tallies.items()}
