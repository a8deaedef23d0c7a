"""Which of the texts that connections share are needed no more."""

from datetime import timedelta

from django.db.models import QuerySet
from django.db.models.functions import Now

from console.common.errors import Invalid
from console.connections.encryption import WrongKey
from console.connections.models import Connection, RuntimeSettings
from console.connections.shared_state import SharedText

KEPT_FOR = timedelta(days=1)


def spent_texts() -> QuerySet[SharedText]:
    """What can be pruned: all that has not changed for a day, but for what a connection can't get again."""
    old = SharedText.objects.filter(changed_at__lt=Now() - KEPT_FOR)
    if not old.exists():
        return old.none()
    overrides = RuntimeSettings.objects.select_related("connection", "runtime")
    connections = [*Connection.objects.all(), *(own.connection.on(own.runtime, own) for own in overrides)]
    try:
        return old.exclude(name__in={name for each in connections for name in each.configured().lasting_names()})
    except (Invalid, WrongKey):  # so it is not known what that connection needs
        return old.none()
