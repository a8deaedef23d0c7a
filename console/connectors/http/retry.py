"""Whether, and after how long, an HTTP call is retried."""

from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import NamedTuple

from console.connectors.waiting import back_off
from console.flows.host import Control
from console.flows.web import Unavailable


class Limits(NamedTuple):
    tries: int = 3  # of a call that fails
    longest_wait: int = 300  # seconds, for all the waits of one call
    largest_reply: int = 50  # megabytes, unpacked


NO_RETRIES = Limits(tries=1, longest_wait=0)  # for a person who is waiting
MAX_WAITS = 10


class RetryPolicy:
    def __init__(self, server: str, limits: Limits, control: Control) -> None:
        self.server, self.limits, self.control = server, limits, control
        self._delays = (0.5 * 4**failures for failures in range(limits.tries - 1))
        self.waits = 0
        self.waited = 0.0

    def back_off(self) -> bool:
        """Waits after a failure, and returns whether to retry."""
        return back_off(self._delays, self.control)

    def seconds_to_wait(self, status: int, headers: Mapping[str, str]) -> float:
        """For a busy service: its Retry-After, or else twice the last wait. Raises once the limits are used up."""
        asked = retry_after(headers)
        seconds: float = 2**self.waits if asked is None else max(asked, 0.1)
        busy = f"{self.server} is too busy (status {status})"
        if self.waited + seconds > self.limits.longest_wait:
            wish = "" if asked is None else f" and asked Tickwell to wait {asked:,.0f} s (Retry-After)"
            limit = f"Tickwell waits at most {self.limits.longest_wait:,} s in all for one call."
            raise Unavailable(f"{busy}{wish}. {limit if self.limits.longest_wait else 'Try again later.'}")
        if self.waits == MAX_WAITS:
            raise Unavailable(f"{busy}, even after Tickwell waited and tried again {MAX_WAITS} times.")
        self.waits += 1
        self.waited += seconds
        return seconds


def retry_after(headers: Mapping[str, str]) -> float | None:
    """In seconds. A date is set against the server's own clock, which may differ from ours."""
    text = headers.get("retry-after", "").strip()
    if text.isascii() and text.replace(".", "", 1).isdigit():
        return float(text)
    if until := _moment(text):
        return max(0, (until - (_moment(headers.get("date", "")) or datetime.now(UTC))).total_seconds())
    return None


def _moment(text: str) -> datetime | None:
    try:
        moment = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
