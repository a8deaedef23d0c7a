"""Access that is given back and taken away again looks just as it did, so its acknowledgement must end in between."""

from typing import Any

from django.db.models.signals import pre_save
from django.dispatch import receiver

from console.accounts.models import User
from console.connections.models import Connection
from runs.dashboard import concerns
from runs.dashboard.models import Acknowledgement


@receiver(pre_save, sender=User)
@receiver(pre_save, sender=Connection)
def end_cleared_acknowledgements(update_fields: frozenset[str] | None, **kwargs: Any) -> None:
    if update_fields == frozenset({"last_login"}):
        return
    if acknowledged := set(Acknowledgement.objects.filter(kind="blocked").values_list("item", flat=True)):
        Acknowledgement.objects.filter(pk__in=acknowledged - {each.id for each in concerns.blocked()}).delete()
