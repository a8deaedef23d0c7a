"""The runs that outlive their period, because a due time may yet be paired with them."""

from django.db.models import OuterRef, Q, QuerySet, Subquery

from console.common.times import EPOCH
from console.integrations.models import Deployment
from runs.models import Run, Trigger
from runs.waiting.models import Dependency


def without_awaited(old: QuerySet[Run]) -> QuerySet[Run]:
    """Leaves out the latest due time of each integration that is waited for, with its retries and resubmits."""
    awaited = Deployment.objects.filter(
        pk__in=old.values("deployment"), integration__code__in=Dependency.objects.values("integration_code")
    )
    own = Run.objects.filter(deployment=OuterRef("pk"), trigger=Trigger.SCHEDULE, rewound_at=EPOCH)
    latest = [pk for (pk,) in awaited.values_list(Subquery(own.order_by("-due_at").values("pk")[:1])) if pk]
    return old.exclude(Q(pk__in=latest) | Q(original_id__in=latest))
