"""Sessions whose zone is a fixed offset: Oracle's, and those of a MySQL server that can't be given the zone."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta, timezone, tzinfo
from typing import Any

from console.common.times import in_zone
from console.connectors.database.clocks import offset_text
from console.connectors.database.server import ServerDriver
from console.flows.errors import StepError
from console.flows.sql.sqltext import Statement

_CLOCKS = {
    *("call", "curdate", "current_date", "current_time", "current_timestamp", "curtime", "localtime"),
    *("localtimestamp", "now", "sysdate"),
}
_WRITES = {"insert", "merge", "replace", "update"}  # which may reach the clock through a default or a trigger


class FixedOffsetDriver(ServerDriver):
    session_zone: tzinfo  # in which the server reads and shows the columns that have a zone
    session_zone_name = ""

    @abstractmethod
    def alter_zone(self, zone: str) -> None: ...

    def set_zone(self, zone: str) -> None:
        if zone != self.session_zone_name:
            self.alter_zone(zone)
            self.session_zone_name = zone

    def prepare(self) -> None:
        self.use_offset_of(datetime.now(self.zone))

    def prepare_target(self, table: str, key: list[str]) -> None:
        super().prepare_target(table, key)
        self.use_offset_of(datetime.now(self.zone))

    def use_offset_of(self, moment: datetime) -> None:
        offset = offset_text(moment)
        self.set_zone(offset)
        self.session_zone = timezone(datetime.strptime(offset, "%z").utcoffset())  # type: ignore[arg-type]

    def refuse_calendar_work(self, columns: Iterable[str], advice: str) -> None:
        """At one offset, the date and hour of a time from the other side of a clock change are an hour out."""
        now = datetime.now(self.zone)
        changes = any((now - timedelta(weeks=weeks)).utcoffset() != now.utcoffset() for weeks in range(53))
        if changes and (column := min(columns, default="")):
            raise StepError(
                f"The SQL works out dates or hours from “{column}”, which this server would get an hour wrong for "
                f"part of the year in {self.zone_name}. Do that in a Map step, or {advice}"
            )

    def at_one_offset(self, statement: Statement, values: Sequence[Any]) -> list[Any]:
        """Gives the session the offset that the statement needs, and returns its values as that session must get them.

        A time from the other side of a clock change goes as it is to a column without a zone, but must be shifted
        for a column with one.
        """
        times = {at: value.replace(tzinfo=self.zone) for at, value in enumerate(values) if isinstance(value, datetime)}
        present = datetime.now(self.zone)
        now = [present] if _CLOCKS.intersection(statement.words) else []
        needed = [*now, *[present] * (not times or not _WRITES.isdisjoint(statement.words[:1])), *times.values()]
        if len({time.utcoffset() for time in needed}) == 1:
            self.use_offset_of(needed[0])
            return list(values)
        moments = self.binds_zoned(statement)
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
