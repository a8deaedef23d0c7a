"""Counts, quotations, durations and times, as messages spell them."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime
from difflib import get_close_matches
from unicodedata import category, normalize

MAX_LISTED = 30


def counted(count: int, noun: str = "record") -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(text: str) -> str:
    return f"“{text[:80]}…”" if len(text) > 80 else f"“{text}”"


def first_few(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def no_such(noun: str, name: str, real: Iterable[str]) -> str:
    """Says that a name is unknown, which one was probably meant, and which there are."""
    names = list(real)
    sentence = f"There is no {noun} called {quoted(name)}."
    by_spelling = {each.lower(): each for each in names[:1000]}
    if close := get_close_matches(name[:80].lower(), by_spelling, 1, 0.7):
        sentence += f" Did you mean {quoted(by_spelling[close[0]])}?"
    choices = first_few([each[:80] for each in names], MAX_LISTED)
    return f"{sentence} The choices are: {choices}." if names else sentence


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "–"
    if seconds < 0.9995:
        return f"{max(seconds * 1000, 1):.0f} ms"
    if seconds < 59.95:
        return f"{seconds:.1f} s"
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min {seconds} s"


def day(time: date) -> str:
    return f"{time.day} {time:%b %Y}"


def clock_and_zone(local: datetime) -> tuple[str, str]:
    """A time and its zone's short name, as in “1 Jan 2027, 09:00:00” and “CET”."""
    zone = local.tzname() or ""
    return f"{day(local)}, {local:%H:%M:%S}", zone if zone.isalpha() else f"UTC{zone}"


def storable(text: str) -> str:
    """A record's value may hold a null character, which PostgreSQL refuses in text."""
    return text.replace("\x00", "\N{REPLACEMENT CHARACTER}")


def words_in(name: str) -> list[str]:
    """Its runs of letters and digits. A pattern's \\w would leave out the vowel signs of Hindi or Thai."""
    return "".join(each if category(each)[0] in "LMN" else " " for each in normalize("NFC", name)).split()
