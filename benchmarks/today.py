"""How quickly Today answers with 10,000 schedules, as more and more of them are in chains with deadlines."""

from statistics import median

from benchmarks.pages import INTEGRATIONS, show_table
from benchmarks.sites import DATABASES, seeded

DAYS = 9
ROUNDS = 5
ADDRESSES = ["/today/", "/today/?label=finance", "/api/v1/today"]


def today(*, peers: bool) -> None:
    """Today with 10,000 schedules, of which some are in chains of five that end in a deadline."""
    rows = {}
    for name, database in DATABASES.items():
        for chained in (0, 1000, INTEGRATIONS):
            with seeded(name, INTEGRATIONS, DAYS) as site:
                site.python(
                    "-c", f"import django; django.setup(); from benchmarks import filling; filling.chain({chained})"
                )
                first = site.milliseconds(ADDRESSES[0])
                later = [median(site.milliseconds(address) or 0 for _ in range(ROUNDS)) for address in ADDRESSES]
                rows[f"{database}, {chained:,} in chains"] = [f"{taken:,.0f}" for taken in (first, *later)]
    print(f"\nMilliseconds: on the first visit after a start, and the median of {ROUNDS} later ones.")
    show_table(["First visit", *(f"`{address}`" for address in ADDRESSES)], rows)
