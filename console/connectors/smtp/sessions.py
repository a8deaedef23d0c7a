"""How many sessions are open with one server, counted over all runs and machines."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from uuid import uuid4

from msgspec import Struct

from console.connectors.sharing import SharedValue, name_of
from console.flows.host import Control
from console.flows.shared_state import SharedState

MAX_SESSIONS = 3  # which is all that Exchange Online allows
WAIT_SECONDS = 0.4  # at most, between looks


class Sessions(Struct, frozen=True):
    until: dict[str, float] = {}  # each lapses, since its run may be killed


@contextmanager
def room_for_session(state: SharedState, server: str, seconds: float, control: Control) -> Iterator[None]:
    """Waits until there is room for a session that lasts no longer than `seconds`."""
    shared, own = SharedValue(state, name_of("sessions", server), Sessions), uuid4().hex

    def others(sessions: Sessions, now: float) -> dict[str, float]:
        return {each: until for each, until in sessions.until.items() if each != own and until > now}

    def join(sessions: Sessions, now: float) -> Sessions:
        going = others(sessions, now)
        return Sessions(going | {own: now + seconds}) if len(going) < MAX_SESSIONS else sessions

    while own not in shared.change(join)[0].until:
        control.sleep(random.uniform(0, WAIT_SECONDS))
    try:
        yield
    finally:
        shared.change(lambda sessions, now: Sessions(others(sessions, now)))
