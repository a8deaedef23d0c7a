"""Backups and restores in the audit trail. After a restore, the trail lacks everything since that backup."""

from datetime import datetime
from typing import NamedTuple

from console.audit.models import Entry

BACKUP = "installation.backup"
RESTORE = "installation.restore"


class Backup(NamedTuple):
    made_at: datetime
    restored_at: datetime | None = None


class Restore(NamedTuple):
    made_at: datetime
    restored_at: datetime


def last_backup() -> Backup | None:
    """A backup can't hold its own entry, so the one that was restored is known by the entry of the restore."""
    entry = Entry.objects.filter(action__in=[BACKUP, RESTORE]).order_by("id").last()
    if entry and entry.action == RESTORE:
        return Backup(_made_at(entry), entry.at)
    return Backup(entry.at) if entry else None


def last_restore() -> Restore | None:
    entry = Entry.objects.filter(action=RESTORE).order_by("id").last()
    return Restore(_made_at(entry), entry.at) if entry else None


def _made_at(restore: Entry) -> datetime:
    return datetime.fromisoformat(restore.changes["made_at"]["after"])
