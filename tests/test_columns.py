from datetime import UTC, date, datetime

from console.common import exactjson
from console.db import columns
from runs.models import Run

FIELDS = ["id", "reason", "due_at", "business_date", "catch_up", "original_id"]


def test_columns_hold_what_the_orm_reads_in_its_order(db):
    due = datetime(2027, 1, 2, 3, 4, 5, tzinfo=UTC)
    for cells in [
        {"reason": '"\\\n\x1e 100% “🙂”', "due_at": due, "release": {"by": "a\x1eb"}, "catch_up": True},
        {"reason": "[1]", "due_at": due.replace(microsecond=120), "business_date": date(2027, 1, 1)},
        {"reason": "", "original_id": 2**62},
    ]:
        Run.objects.create(**cells, status="failed", event_time=due, finished_at=due)
    runs = Run.objects.order_by("reason")

    for limit in (None, 1, 2):
        *read, releases = columns.read(runs, [*FIELDS, "release"], limit)
        rows = zip(*read, [text and exactjson.decode(text) for text in releases], strict=True)
        assert list(rows) == list(runs.values_list(*FIELDS, "release")[:limit])
    for nothing in (runs.filter(status="queued"), runs.none()):
        assert [list(column) for column in columns.read(nothing, ["id", "release"])] == [[], []]
