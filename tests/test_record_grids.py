from datetime import UTC, date, datetime

import pytest
from django.utils import timezone
from django.utils.html import strip_tags

from console.pages.shared.grids import grid_of
from runs.history.payloads import as_kept


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (datetime(2027, 1, 2, 8, tzinfo=UTC), "2 Jan 2027, 09:00:00 CET"),
        (datetime(2027, 1, 2, 8), "2 Jan 2027, 08:00:00"),
        (date(2027, 1, 2), "2 Jan 2027"),
        ("2027-01-02T08:00:00Z", "2027-01-02T08:00:00Z"),
        (as_kept("2027-01-02T08:00:00Z"), "2 Jan 2027, 09:00:00 CET"),
        (as_kept("2027-01-02T08:00"), "2027-01-02T08:00"),
    ],
)
def test_a_time_is_shown_as_on_other_pages_and_text_stays_text(value, shown):
    with timezone.override("Europe/Berlin"):
        [[cell]] = grid_of("", ["at"], [{"at": value}]).rows
    assert strip_tags(cell.text) == shown
