"""How quickly Today answers with 10,000 schedules, as more and more of them are in chains with deadlines."""

from itertools import pairwise
from statistics import median

from benchmarks.pages import DATABASES, INTEGRATIONS, seeded, show_table

DAYS = 10
CHAIN = 5
ROUNDS = 9
ADDRESSES = ["/today/", "/today/?label=finance", "/api/v1/today"]


def today(*, peers: bool) -> None:
    """Today with 10,000 schedules, of which some are in chains of five that end in a deadline."""
    rows = {}
    for name, database in DATABASES.items():
        for chained in (0, 1000, INTEGRATIONS):
            with seeded(name, INTEGRATIONS, DAYS) as site:
                site.python("-c", f"import django; django.setup(); import {__name__} as it; it.chain({chained})")
                first = site.milliseconds(ADDRESSES[0])
                later = [median(site.milliseconds(address) or 0 for _ in range(ROUNDS)) for address in ADDRESSES]
                rows[f"{database}, {chained:,} in chains"] = [f"{taken:,.0f}" for taken in (first, *later)]
    print(f"\nMilliseconds: on the first visit after a start, and the median of {ROUNDS} later ones.")
    show_table(["First visit", *(f"`{address}`" for address in ADDRESSES)], rows)


def chain(count: int) -> None:
    """Joins schedules that are due one after another. Run it in the installation's environment."""
    from console.db import bulk
    from schedules.models import Revision

    daily = Revision.objects.filter(runtime_code="default").exclude(integration_code="FEED_0")
    revisions = list(daily.order_by("deployment__schedule__next_due_at", "pk"))
    step = max(len(revisions) // max(count, 1), 1) * CHAIN
    for first in range(0, len(revisions) - CHAIN + 1, step) if count else ():
        links = revisions[first : first + CHAIN]
        for before, revision in pairwise(links):
            revision.definition["wait_for"] = [{"integration": before.integration_code, "match": "latest"}]
        links[-1].definition["deadline"] = {"after_minutes": 120}
    bulk.update(revisions, ["definition"])
