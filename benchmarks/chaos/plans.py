"""The schedules under trial, and their due times, worked out by addition and not by Tickwell."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from random import Random
from typing import Any

from benchmarks.chaos import witness
from tests.support.clients import Api
from tests.support.feeds import Feed, ical

STARTING_SECONDS = 0.1  # about what each schedule takes


@dataclass
class Plan:
    feed: Feed
    due: list[datetime] = field(default_factory=list)
    maybe_due: list[datetime] = field(default_factory=list)  # passed while Start Schedule was being answered
    submitted: list[int] = field(default_factory=list)  # the runs that Submit Now answered with
    settings: dict[str, Any] = field(default_factory=dict)  # more fields of its schedule
    is_linked: bool = False  # it waits or is waited for, and so must fall due with the others that are

    def start(self, random: Random, opens: datetime, closes: datetime, linked_at: datetime) -> None:
        # Half fall due together, and half at a second of their own.
        offset = random.choice([0, random.randrange(min(60, int((closes - opens).total_seconds())))])
        first, minutes = opens + timedelta(seconds=offset), random.choice([1, 1, 1, 2, 3])
        if self.is_linked:
            first, minutes = max(opens, linked_at), random.choice([1, 1, 1, 1, 2])
        schedule: dict[str, Any] = {
            "from": first.isoformat(),
            "until": closes.isoformat(),
            "overlap": random.choice(["wait", "skip"]),
            "missed": random.choice(["latest", "all", "skip"]),
            "retries": random.choice([0, 0, 1]),
            "retry_delay_minutes": 0,
            **self.settings,
        }
        self.feed.schedule(ical(f"FREQ=MINUTELY;INTERVAL={minutes}", **schedule))
        asked = datetime.now(UTC).replace(microsecond=0)
        self.feed.post("schedule/start")
        answered, step = datetime.now(UTC), timedelta(minutes=minutes)
        times = [first + step * number for number in range((closes - first) // step + 1)]
        self.due = [time for time in times if time > answered]
        self.maybe_due = [time for time in times if asked <= time <= answered]

    def has_ended(self) -> bool:
        return self.feed.get("schedule")["state"] == "ended"


def set_up(api: Api, witness_url: str, count: int) -> list[Plan]:
    api.put("/connections/witness", {"type": "http", "base_url": witness_url})
    codes = [f"FEED{number}" for number in range(count)]
    return [Plan(Feed(api, witness.steps(code), code=code, parameters=witness.PARAMETERS)) for code in codes]


def start(plans: list[Plan], seconds: float, random: Random) -> datetime:
    """Starts the schedules, and returns the time at which the first fall due."""
    # A start after the only due time is refused, and repeated.
    opens = (datetime.now(UTC) + timedelta(seconds=len(plans) * STARTING_SECONDS)).replace(microsecond=0)
    linked_at = opens
    for plan in sorted(plans, key=lambda plan: plan.is_linked):
        if not plan.is_linked:
            linked_at = opens + timedelta(seconds=min(seconds // 3, 30))
        for margin in (3, 10, 30):
            opens = max(opens, (datetime.now(UTC) + timedelta(seconds=margin)).replace(microsecond=0))
            try:
                plan.start(random, opens, opens + timedelta(seconds=seconds), linked_at)
                break
            except AssertionError:
                if margin == 30:
                    raise
    return opens
