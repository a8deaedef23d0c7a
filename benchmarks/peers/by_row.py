"""The filters and maps of benchmarks/shapes.py, as someone who wants speed writes them in Python."""

from collections.abc import Callable, Sequence
from datetime import date
from decimal import Decimal


def numbers(row: Sequence[str]) -> Sequence[object]:
    id, account, quantity, price = row
    count = int(quantity)
    return int(id), int(account), count, str(Decimal(price) * count)


def text(row: Sequence[str]) -> Sequence[object]:
    code, name, company, email, phone, street, city, postcode, country, _, note, _ = row
    return code, name.strip(), company, email.lower(), phone, f"{street}, {postcode} {city}", country.upper(), note


def dates(row: Sequence[str]) -> Sequence[object]:
    """The date is cut up by position, which is several times faster than strptime."""
    id, issued, paid, net, tax, _ = row
    day, levied = date(int(issued[6:]), int(issued[3:5]), int(issued[:2])), Decimal(tax) if tax else None
    return (
        int(id),
        day.isoformat(),
        date.fromisoformat(paid).isoformat() if paid else None,
        None if levied is None else str(levied),
        str(Decimal(net) + (levied or 0)),
    )


# The field that is tested, its test, and the map
JOBS: dict[str, tuple[str, Callable[[str], bool], Callable[[Sequence[str]], Sequence[object]]]] = {
    "numbers": ("quantity", lambda quantity: int(quantity) > 0, numbers),
    "text": ("status", "active".__eq__, text),
    "dates": ("status", "void".__ne__, dates),
}
