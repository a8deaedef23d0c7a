"""What the settings ask of the machine."""

import os
from zoneinfo import ZoneInfoNotFoundError

from tzlocal import get_localzone_name

HANDED_DOWN = "TICKWELL_SYSTEM_ZONE"


def system_zone() -> str:
    """Empty if the machine doesn't say. Django goes on to overwrite TZ, so child processes are handed the answer."""
    if HANDED_DOWN not in os.environ:
        try:
            os.environ[HANDED_DOWN] = get_localzone_name() or "UTC"
        except (ZoneInfoNotFoundError, ValueError):
            os.environ[HANDED_DOWN] = ""
    return os.environ[HANDED_DOWN]
