"""The ways to read a column's values, and which of them to propose.

A reading is a few of the designer's conversions. It is tried with the evaluator that a run will use.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from itertools import islice, product
from types import SimpleNamespace
from typing import Any, NamedTuple

from console.flows.errors import StepError
from console.flows.records.batches import ColumnBatch
from console.flows.records.values import NUMBERS, as_text, clipped
from console.flows.sql.database import Kind
from console.flows.templates import Template
from console.integrations.designer.field_refs import FieldRef, reference

PROBE = 20  # values, half of which must fit before all are tried
MOST_MISFITS = 0.1  # beyond this share of its values, a column is not of that type

_CODE = re.compile(r"0\d[\d ]*|\+\d[\d ]*|\d{16,}|\d+[eE]\d+")  # as a number, it would not be the same
_WHOLE = re.compile(r"-?\d+")
_DATED = re.compile(r"(19|20)\d{6}")
_SERIAL = re.compile(r"[1-6]\d{4}(\.\d+)?")  # 1927 to 2091
_NAMES_A_DATE = re.compile(
    r"dated?|\w*datum|fecha|day|tag|due|start|end|from|until|on|at|created|updated|ordered|hired|born|dob"
)
_IDENTIFIES = re.compile(r"id|no|nr|num|number|#|key|ref|reference|sku|ean|account|konto|\w*(code|nummer)")
_LOCATES = re.compile(r"zip|zipcode|post|postal|postcode|plz|(tele)?phone|tel|fax|mobile|iban")  # rows may share these
_MAY_HAVE_CENTS = re.compile(r"price|amount|total|cost|rate|salary|pay|fee|balance|value|hours|weight|betrag|preis")
_NO_NAMES = SimpleNamespace(names={}, row=None)


class ColumnReading(NamedTuple):
    key: str
    label: str
    kind: Kind
    conversions: tuple[tuple[str, str], ...]
    sense: str = ""  # readings that differ in it would read some later file differently, if not this one

    def template(self, column: str) -> str:
        return FieldRef(reference("row", column), conversions=self.conversions).template()


class Fit(NamedTuple):
    """How a column's values take to a reading."""

    reading: ColumnReading
    misfits: int = 0
    misfit: str = ""  # the first of them
    scale: int = 0  # the most decimal places
    example: str = ""  # where it is asked about: “03/04/2027 is 3 April 2027”


class Typing(NamedTuple):
    fits: list[Fit]  # all that can be chosen
    proposed: str  # a reading's key. Empty if the person must say
    rivals: list[Fit] = []  # between which
    note: str = ""


TEXT = ColumnReading("text", "Text", "text", (("text", ""),))
WHOLE = ColumnReading("whole", "Whole number", "integer", (("int", ""),))
WHOLE_COMMA = ColumnReading("whole ,", "Whole number: 1.234", "integer", (("comma", ""), ("int", "")))
NUMBER = ColumnReading("number", "Number, as each file writes it", "decimal", (("number", ""),))
POINT = ColumnReading("number .", "Number: 1,234.50", "decimal", (("point", ""),), "point")
COMMA = ColumnReading("number ,", "Number: 1.234,50", "decimal", (("comma", ""),), "comma")
DATE = ColumnReading("date", "Date", "date", (("date", ""),))
TIME = ColumnReading("datetime", "Date and time", "datetime", (("date", ""),))
BOOLEAN = ColumnReading("boolean", "Yes or no", "boolean", (("boolean", ""),))
COMPACT = ColumnReading("date YYYYMMDD", "Date: YYYYMMDD", "date", (("read", "YYYYMMDD"),), "date")
SERIAL = ColumnReading("date serial", "Date from Excel's number", "date", (("serial", ""),))
SERIAL_TIME = ColumnReading("datetime serial", "Date and time from Excel's number", "datetime", (("serial", ""),))

_MONEY = [
    ColumnReading(
        f"{each.key} {sign}", f"{each.label} with {sign}", "decimal", (("without", sign), *each.conversions), sense
    )
    for sign, each in product("$€£", (POINT, COMMA))
    for sense in [each.sense]
]


def _dates() -> Iterator[ColumnReading]:
    days = {f"DD{mark}MM{mark}": "day first" for mark in "/.-"} | {f"MM{mark}DD{mark}": "month first" for mark in "/.-"}
    days |= {"DD-MON-": "day first", "DD MON ": "day first"}
    clocks = ["", " HH:mm", " HH:mm:ss", " hh:mm A", " hh:mm:ss A"]
    for (day, sense), clock in product(days.items(), clocks):
        kind: Kind = "datetime" if clock else "date"
        format = f"{day}YYYY{clock}"
        yield ColumnReading(f"date {format}", f"Date: {format}", kind, (("read", format),), sense)
        for first in (1950, 2000):
            format = f"{day}YY{clock}"
            label = f"Date: {format}, in {first}–{first + 99}"
            yield ColumnReading(f"date {format} {first}", label, kind, ((f"read{first}", format),), sense)


_DATES = list(_dates())


def identifies(column: str) -> bool:
    """“Order no” does, while “No of items” counts them and “Phone number” only reaches someone."""
    words = _words(column)
    return any(map(_IDENTIFIES.fullmatch, words[-1:])) and not any(map(_LOCATES.fullmatch, words))


def propose(columns: Mapping[str, Sequence[Any]]) -> dict[str, Typing]:
    """The values are those that are not empty. Whole numbers go by the decimal mark of the file's other columns."""
    found = {name: _typing(name, Counter(values)) for name, values in columns.items()}
    if any(each.proposed.startswith(COMMA.key) for each in found.values()):
        with_comma = {WHOLE.key: WHOLE_COMMA.key, NUMBER.key: COMMA.key, POINT.key: COMMA.key}
        for name, each in found.items():
            keys = {fit.reading.key for fit in each.fits if not fit.misfits}
            if with_comma.get(each.proposed) in keys:
                found[name] = each._replace(proposed=with_comma[each.proposed])
    elif any(each.proposed.startswith(POINT.key) for each in found.values()):
        found |= {
            name: each._replace(proposed=POINT.key) for name, each in found.items() if each.proposed == NUMBER.key
        }
    return found


def _typing(name: str, counts: Counter[Any]) -> Typing:
    if not counts:
        fits = list(map(Fit, [TEXT, WHOLE, POINT, COMMA, DATE, TIME, BOOLEAN]))
        return Typing(fits, TEXT.key, note="It is empty in this file.")
    texts = [value.strip() for value in counts if type(value) is str]
    results = {each: found for each in _candidates(counts, texts) if (found := _read(each, counts)) is not None}
    fits = [Fit(TEXT), *(_fit(reading, found, counts) for reading, found in results.items())]
    fewest = min((fit.misfits for fit in fits[1:]), default=0)
    best = [fit for fit in fits[1:] if fit.misfits == fewest]
    if not best or (best[0].reading is BOOLEAN and texts and len(set(results[BOOLEAN].values())) < 2):
        return Typing(fits, TEXT.key)  # a column of NO may well be Norway's
    serial = next((fit for fit in best if fit.reading in (SERIAL, SERIAL_TIME)), None)
    if serial and any(map(_NAMES_A_DATE.fullmatch, _words(name))) and not identifies(name):
        return _asking(fits, [serial, best[0]], results)
    if WHOLE not in results and not texts and best[0].reading is POINT:
        return Typing(fits, POINT.key)
    if best[0].reading.kind in ("integer", "decimal"):
        if code := next(filter(_CODE.fullmatch, texts), None):
            return Typing(fits, TEXT.key, note=f"As a number, {clipped(code, 30)} would not stay as it is.")
        if identifies(name) or any(map(_LOCATES.fullmatch, _words(name))):
            return Typing(fits, TEXT.key)
    if best[0].reading is WHOLE:
        if dated := next((fit for fit in best if fit.reading is COMPACT), None):
            return _asking(fits, [best[0], dated], results)
        has_cents = any(map(_MAY_HAVE_CENTS.fullmatch, _words(name)))
        return Typing(fits, NUMBER.key if has_cents else WHOLE.key)
    first = best[0]
    rivals = [first]
    for fit in best[1:]:
        if fit.reading.sense and first.reading.sense and not any(_agree(fit, each, results) for each in rivals):
            rivals.append(fit)
    return _asking(fits, rivals, results) if rivals[1:] else Typing(fits, first.reading.key)


def _agree(one: Fit, other: Fit, results: Mapping[ColumnReading, Mapping[Any, Any]]) -> bool:
    return one.reading.sense == other.reading.sense and results[one.reading] == results[other.reading]


def _candidates(counts: Counter[Any], texts: Sequence[str]) -> Iterator[ColumnReading]:
    """The likeliest first. Only those are offered that the values' own spelling gives a reason for."""
    types, first = set(map(type, counts)), "\n".join(texts[:PROBE])
    figures = [value for value in counts if type(value) in NUMBERS or (type(value) is str and re.search(r"\d", value))]
    if not figures and not types & {date, datetime}:
        yield BOOLEAN
        return
    if not types & {date, datetime}:
        if all(_WHOLE.fullmatch(as_text(value).strip()) for value in figures):
            yield from (WHOLE, WHOLE_COMMA, NUMBER)
            yield from [COMPACT] if all(_DATED.fullmatch(as_text(value).strip()) for value in figures) else []
        yield from (POINT, COMMA)
        if figures and all(_SERIAL.fullmatch(as_text(value).strip()) for value in figures):
            yield SERIAL_TIME if any("." in as_text(value) for value in figures) else SERIAL
        yield from (each for each in _MONEY if each.key[-1] in first)
    if re.search(r"(?m)^\d\d?[-/. ]\w{1,3}[-/. ]\d\d", first):
        yield from _DATES
    elif types & {date, datetime} or re.search(r"\d{4}[-/.]\d|[^\W\d]{3}.*\d{4}", first):
        has_clock = datetime in types or any(":" in text for text in texts)
        yield from [TIME] if has_clock else [DATE, TIME]


def _read(reading: ColumnReading, counts: Counter[Any]) -> dict[Any, Any] | None:
    """What each value that fits is read as. None if too few do."""
    template, values = Template(reading.template("value")), list(counts)
    found: dict[Any, Any] = {}
    spare = max(1.0, counts.total() * MOST_MISFITS) if counts.total() > 3 else 0
    waiting = [values[PROBE:], values[:PROBE]]
    misfits = 0
    while waiting:
        if not (some := waiting.pop()):
            continue
        try:
            found.update(zip(some, template.column(_NO_NAMES, ColumnBatch({"value": some})), strict=True))
        except StepError:
            if some[1:]:
                waiting += [some[len(some) // 2 :], some[: len(some) // 2]]
                continue
            spare, misfits = spare - counts[some[0]], misfits + 1
            if spare < 0 or misfits > max(len(found), PROBE // 2):
                return None
    return found


def _fit(reading: ColumnReading, found: Mapping[Any, Any], counts: Counter[Any]) -> Fit:
    misfits = [value for value in counts if value not in found]
    places = (-int(value.as_tuple().exponent) for value in found.values() if type(value) is Decimal)
    first = clipped(as_text(misfits[0]), 40) if misfits else ""
    return Fit(reading, sum(counts[value] for value in misfits), first, max(places, default=0))


def _asking(fits: list[Fit], rivals: list[Fit], results: Mapping[ColumnReading, Mapping[Any, Any]]) -> Typing:
    """Each rival is shown on one value: if there is any, one on which they differ."""
    read = [results[fit.reading] for fit in rivals]
    shared = [value for value in islice(read[0], 1000) if all(value in each for each in read)]
    if not shared:
        return Typing(fits, "", rivals)
    value = max(shared, key=lambda value: len({each[value] for each in read}))
    examples = (f"{as_text(value).strip()} is {_in_words(each[value])}" for each in read)
    return Typing(fits, "", [fit._replace(example=text) for fit, text in zip(rivals, examples, strict=True)])


def _in_words(value: Any) -> str:
    if isinstance(value, date):
        return f"{value.day} {value:%B %Y}"
    whole, _, fraction = as_text(value).partition(".")
    return f"{whole} and {int(fraction)} thousandths" if len(fraction) == 3 else f"the number {as_text(value)}"


def _words(column: str) -> list[str]:
    """Of “OrderNo”, “order_no” and “Order No.” alike."""
    return [word.lower() for word in re.findall(r"[^\W\d_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column))]
