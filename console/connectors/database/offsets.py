"""Sessions whose zone is a fixed offset: Oracle's, and those of a MySQL server that can't be given the zone."""

from abc import abstractmethod
from collections.abc import Sequence
from datetime import UTC, datetime, timezone, tzinfo
from typing import Any

from console.common.times import in_zone
from console.connectors.database.clocks import offset_text
from console.connectors.database.server import Server
from console.flows.errors import StepError
from console.flows.sqltext import Statement

_CLOCKS = {
    *("call", "curdate", "current_date", "current_time", "current_timestamp", "curtime", "localtime"),
    *("localtimestamp", "now", "sysdate"),
}
_WRITES = {"insert", "merge", "replace", "update"}  # which may reach the clock through a default or a trigger


class AtOffset(Server):
    session_zone: tzinfo  # in which the server reads and shows the columns that hold moments

    @abstractmethod
    def set_zone(self, zone: str) -> None: ...

    def use_offset_of(self, moment: datetime) -> None:
        offset = offset_text(moment)
        self.set_zone(offset)
        self.session_zone = timezone(datetime.strptime(offset, "%z").utcoffset())  # type: ignore[arg-type]

    def use_present_offset(self) -> None:
        self.use_offset_of(datetime.now(UTC).astimezone(self.zone))

    def at_one_offset(self, statement: Statement, values: Sequence[Any]) -> list[Any]:
        """Gives the session the offset that the statement needs, and returns its values as that session must get them.

        A time from the other side of a clock change goes as it is to a column of clock readings, but must be shifted
        for a column of moments.
        """
        times = {at: value.replace(tzinfo=self.zone) for at, value in enumerate(values) if isinstance(value, datetime)}
        present = datetime.now(UTC).astimezone(self.zone)
        now = [present] if _CLOCKS.intersection(statement.words) else []
        needed = [*now, *[present] * (not times or not _WRITES.isdisjoint(statement.words[:1])), *times.values()]
        if len({time.utcoffset() for time in needed}) == 1:
            self.use_offset_of(needed[0])
            return list(values)
        moments = self.meets_moments(statement)
        unsure = [time for at, time in times.items() if moments[at] is None]
        if len({time.utcoffset() for time in now + unsure}) > 1:
            raise StepError(
                "The statement has times from both sides of a clock change, and columns both with and without a time "
                "zone. Compare each time directly with its column, as in paid_at >= :start, or use Write to a database."
            )
        self.use_offset_of([*now, *unsure, *needed][0])
        shifted = {
            at: in_zone(time, self.session_zone).replace(tzinfo=None) for at, time in times.items() if moments[at]
        }
        return [shifted.get(at, value) for at, value in enumerate(values)]
