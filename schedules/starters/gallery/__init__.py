"""The templates, one to a file."""

from console.errors import NotFound
from console.wording import no_such
from schedules.starters.base import Starter
from schedules.starters.gallery.api_to_database import ApiToDatabase
from schedules.starters.gallery.changed_rows import ChangedRows
from schedules.starters.gallery.copy_new_files import CopyNewFiles
from schedules.starters.gallery.csv_to_database import CsvToDatabase
from schedules.starters.gallery.message_and_stop import MessageAndStop
from schedules.starters.gallery.monthly_email import MonthlyEmail
from schedules.starters.gallery.new_accounts import NewAccounts

STARTERS: list[type[Starter]] = [
    ChangedRows,
    ApiToDatabase,
    CsvToDatabase,
    CopyNewFiles,
    NewAccounts,
    MonthlyEmail,
    MessageAndStop,
]


def named(slug: str) -> type[Starter]:
    by_slug = {starter.slug: starter for starter in STARTERS}
    if slug not in by_slug:
        raise NotFound(no_such("template", slug, by_slug))
    return by_slug[slug]


def card(starter: type[Starter]) -> dict[str, str]:
    """A page would call a class, so it gets what it needs from it."""
    return {name: getattr(starter, name) for name in ("slug", "title", "summary", "icon", "when", "promise")}
