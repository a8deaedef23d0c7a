"""Proposes the pattern for a feed from one of its files."""

import glob
import posixpath
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

_MONTH = (
    "jan(?:uary?)?|feb(?:ruary?)?|mar(?:ch)?|märz|apr(?:il)?|ma[yi]|jun[ei]?|jul[yi]?|aug(?:ust)?|sep(?:t|tember)?"
    "|o[ck]t(?:ober)?|nov(?:ember)?|de[cz](?:ember)?"
)
_STARTS, _ENDS = r"(?<![^\W\d_])", r"(?![^\W\d_])"  # no letter stands before it, or after it
_PART = "|".join(
    [
        r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}",
        rf"{_STARTS}[0-9]{{0,2}}(?:{_MONTH}){_ENDS}",
        rf"{_STARTS}(?:q[1-4]|(?:w|wk|cw|kw|fy|p)[0-9]{{2,4}}+){_ENDS}",  # a quarter, week, year or period
        rf"[0-9]{{2,}}+(?:t[0-9]++)?(?:z|[ap]m)?{_ENDS}",
        rf"(?<![^\W_])[0-9]++(?:st|nd|rd|th)?{_ENDS}",  # one digit within a word, as in W2 or B2B, is part of it
        r"[0-9]{4,}+",
    ]
)
_VARYING = re.compile(rf" ?\([0-9]+\)|(?:{_PART})(?:[-_. ,]*(?:{_PART}))*(?: ?\([0-9]+\))?", re.IGNORECASE)
_ENDING = re.compile(r"(?:\.[a-z][a-z0-9]{0,4})?(?:\.(?:gz|zip|pgp|gpg|asc))*\Z", re.IGNORECASE)


def pattern_like(path: str, beside: Iterable[str] = ()) -> str:
    """`orders_2026-03-01.csv` gives `orders_*.csv`: dates and counters become wildcards.

    `beside` are the names of the other files in its folder. If the wildcard would take in another feed's, such as
    `orders_returned_2026-03-01.csv`, it has to start with a digit.
    """
    *folders, name = path.split("/")
    pattern, own = _loose(name), _shape(name)
    if any(fnmatchcase(other.casefold(), pattern.casefold()) and _shape(other) != own for other in beside):
        pattern = _strict(name)
    return posixpath.join(*map(_strict, folders), pattern)


def only(path: str) -> str:
    """The pattern that matches nothing else. It has no pair of braces, which would start an expression."""
    return glob.escape(path).replace("{", "[{]")


def all_of_its_type(path: str) -> str:
    """The files in its folder that have its ending."""
    folder, name = posixpath.split(path)
    return posixpath.join(only(folder), "*" + name[len(_stem(name)) :])


def _loose(name: str) -> str:
    return "*".join(map(only, _fixed_parts(name)))


def _strict(name: str) -> str:
    first, *others = _fixed_parts(name)
    starts = ("[0-9]*" if _starts_with_number(found[0]) else "*" for found in _VARYING.finditer(_stem(name)))
    return only(first) + "".join(start + only(part) for start, part in zip(starts, others, strict=True))


def _starts_with_number(varying: str) -> bool:
    """A GUID may start with a digit, but the next one need not."""
    return varying[0].isdigit() and not re.match(r"\w{8}-\w{4}-\w{4}-", varying)


def _shape(name: str) -> str:
    """The same for all the files of a feed."""
    return "".join(_fixed_parts(name)).casefold()


def _fixed_parts(name: str) -> list[str]:
    stem = _stem(name)
    *parts, last = _VARYING.split(stem)
    return [*parts, last + name[len(stem) :]]


def _stem(name: str) -> str:
    return _ENDING.sub("", name)
