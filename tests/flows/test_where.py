"""`where` finds through an index just what it would by comparing each record, and `trim` takes linear time."""

import random
from datetime import UTC, date, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest

from console.flows.errors import StepError
from console.flows.expressions.filters import lists, text
from console.flows.expressions.library import FILTERS
from console.flows.records import listings
from tests.support.flows import run

BERLIN = ZoneInfo("Europe/Berlin")
CLOCKS = [datetime(2026, 10, 25, hour) for hour in range(3)]
KINDS = [
    ["1", "01", "a", "A", " "],
    [0, 1, True, False, Decimal("1.0"), Decimal("2.5")],
    [
        date(2026, 10, 25),
        *(clock.replace(tzinfo=zone, fold=fold) for clock in CLOCKS for zone in (None, UTC, BERLIN) for fold in (0, 1)),
    ],
    [[1], [], {"a": 1}],
]


def outcome(work, *arguments):
    try:
        return work(*arguments)
    except StepError as error:
        return error.detail


def test_the_index_agrees_with_comparing_each_record():
    chance = random.Random(1)
    for _ in range(150):
        pool = [None, "", *(value for kind in chance.sample(KINDS, chance.choice([0, 1, 1, 1, 2])) for value in kind)]
        items = [{"n": n, "k": chance.choice(pool)} for n in range(30)]
        kept = listings.RecordListing(items)
        for value in [*pool, *map(chance.choice, KINDS)]:
            found = outcome(
                lambda *given: FILTERS["where"].apply([[each] for each in given])[0], kept.items, "K", value
            )
            assert found == outcome(lists.where, items, "K", value)


@pytest.mark.parametrize("in_loop", [False, True])
def test_another_steps_records_are_indexed_once(in_loop, monkeypatch):
    built, index = [], listings._Index
    monkeypatch.setattr(listings, "_Index", lambda *given: built.append(1) or index(*given))
    monkeypatch.setattr(lists, "holds", None)
    total = "{{ hours.records | where('emp', row.id) | sum(attribute='h') }}"
    step = {"id": "s", "type": "map", "from": "each" if in_loop else "staff", "fields": {"h": total}}
    loop = {"id": "each", "type": "for_each", "from": "staff", "steps": [step]}
    count = 5 if in_loop else 1200
    hours = [{"emp": n % 2000, "h": n} for n in range(4000)]
    ran = run([loop if in_loop else step], staff=[{"id": n} for n in range(count)], hours=hours)
    assert ran.records("s") == [{"h": 2 * n + 2000} for n in range(count)]
    assert len(built) == 1


def test_trim_with_many_characters_agrees_with_strip():
    chance = random.Random(1)
    for _ in range(200):
        given, characters = ("".join(chance.choices("abc é", k=chance.randrange(8))) for _ in range(2))
        assert text.trim(given, characters * 101) == given.strip(characters)


def test_trim_does_not_compare_every_character_with_every_other():
    assert FILTERS["trim"].apply([["a" * 3_000_000 + "c"], ["b" * 3_000_000 + "a"]]) == ["c"]
