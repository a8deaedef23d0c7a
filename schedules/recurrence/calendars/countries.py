"""Countries, their regions and their public holidays. The `holidays` package is large, so it loads on first use."""

import re
import unicodedata
from datetime import date
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple

from schedules.recurrence import bits, days
from schedules.recurrence.fields import quoted

if TYPE_CHECKING:
    from holidays import HolidayBase


# People look for these among the countries, though their holidays are kept as those of regions.
NATIONS = {"GB-ENG": "England", "GB-NIR": "Northern Ireland", "GB-SCT": "Scotland", "GB-WLS": "Wales"}


class PublicYear(NamedTuple):
    holidays: dict[date, str]
    weekend: int
    worked: frozenset[date]  # Weekend days that the government has made working days, as China's does.


@cache
def countries() -> dict[str, str]:
    """Each country's name by its two-letter code, in order of name."""
    from holidays.registry import COUNTRIES

    names = {code: _spaced(name) for name, code, *_ in COUNTRIES.values()}
    return dict(sorted(names.items(), key=lambda item: item[1]))


@cache
def subdivisions(country: str) -> dict[str, str]:
    """The name of each of a country's regions by its code, in order of name."""
    aliases = _holidays(country).get_subdivision_aliases()
    names = {code: next((name for name in known if not name.isupper()), code) for code, known in aliases.items()}
    return dict(sorted(names.items(), key=lambda item: _plain(item[1])))


def nation(text: str) -> tuple[str, str] | None:
    """The codes of the country and the region, for the name or the code of one of NATIONS."""
    code = next((code for code, name in NATIONS.items() if _plain(text) in (_plain(code), _plain(name))), None)
    return (code[:2], code[3:]) if code else None


def country_code(text: str) -> str:
    from holidays.registry import COUNTRIES

    wanted = _plain(text)
    for names in COUNTRIES.values():
        if wanted in map(_plain, names):
            return names[1]
    raise ValueError(f"No public holidays are known for a country called {quoted(text)}. Use a code such as DE or US.")


def subdivision_code(country: str, text: str) -> str:
    aliases = _holidays(country).get_subdivision_aliases()
    for code, names in aliases.items():
        if _plain(text) in map(_plain, [code, f"{country}-{code}", *names]):
            return code
    remedy = f"Use one of {', '.join(aliases)}." if aliases else "Leave it out."
    raise ValueError(f"{countries()[country]} has no region called {quoted(text)}. {remedy}")


@cache
def last_known_year(country: str) -> int:
    return _holidays(country).end_year


@lru_cache(maxsize=4096)
def public_year(country: str, subdivision: str | None, year: int) -> PublicYear:
    """Each year has an object of its own, as one that fills in years on demand is not safe between threads."""
    known = _holidays(country, subdivision, year)
    first, last = (
        sorted(day.weekday() for day in week if known.is_weekend(day))
        for week in ([date(year, 1, n) for n in range(1, 8)], [date(year, 12, n) for n in range(25, 32)])
    )
    if first == last:
        weekend = days.matching(weekdays=first)(year) if first else 0
    else:
        weekend = bits.of(n for n, day in enumerate(days.of_year(year)) if known.is_weekend(date.fromordinal(day)))
    return PublicYear(
        {day: name for day, name in known.items() if day.year == year},
        weekend,
        frozenset(day for day in known.weekend_workdays if day.year == year),
    )


def _holidays(country: str, subdivision: str | None = None, year: int | None = None) -> "HolidayBase":
    import holidays

    return holidays.country_holidays(country, subdiv=subdivision, years=year, expand=False, language="en_US")


def _spaced(name: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name)
    return re.sub(r" (And|Of|The|Da)\b", lambda match: match[0].lower(), words)


def _plain(name: str) -> str:
    return "".join(letter for letter in unicodedata.normalize("NFKD", name[:100].casefold()) if letter.isalnum())
