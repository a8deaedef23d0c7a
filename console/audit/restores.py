"""Backups and restores in the audit trail. After a restore, the trail lacks everything since that backup."""

from datetime import datetime
from typing import NamedTuple

from console.audit.models import Entry

BACKUP = "installation.backup"
RESTORE = "installation.restore"


class Backup(NamedTuple):
    made_at: datetime
    restored_at: datetime | None = None


def last_backup() -> Backup | None:
    """A backup can't hold its own entry, so the one that was restored is known by the entry of the restore."""
    entry = Entry.objects.filter(action__in=[BACKUP, RESTORE]).order_by("id").last()
    if entry and entry.action == RESTORE:
        return Backup(datetime.fromisoformat(entry.changes["made_at"]["after"]), entry.at)
    return Backup(entry.at) if entry else None
