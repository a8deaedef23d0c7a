"""Weighs whether a table's first row names its columns or is a record."""

import re
from collections.abc import Sequence
from itertools import pairwise, starmap
from string import ascii_lowercase
from typing import Any

from console.flows.formats.tables.cells import (
    FIGURES,
    CellKind,
    Row,
    cell_kind,
    cells_in,
    filled,
    has_figures,
    is_placeholder,
    text_at,
)

_NO_NAME = re.compile(r"[(+]?\d.*|true|false|y|n|yes|no", re.IGNORECASE)  # 12 High St, or a phone number
_ADDRESS = re.compile(r"https?://\S+|[^@\s]{1,64}@[\w-]{1,64}\.[\w.-]{1,200}")
_DIGITS = re.compile(r"\d+")
_YEAR = re.compile(r"(?:19|20)\d\d")
_USUAL_NAME = re.compile(
    r"(?:.{1,40}(?:[ _.-]|(?-i:(?<=[a-z])(?=[A-Z])))|first|last|full|sur|fore|nick|user|file|post|zip|bar|vor|nach)?"
    r"(?:name|id|code|e-?mail|phone|address|date|amount|quantity|qty|description|status|currency|category)s?"
    r"|.{1,40}(?:[ _.-]|(?-i:(?<=[a-z])(?=[A-Z])))(?:number|num|no|nr|type)\.?"
    r"|department|dept|city|country|region|team|role|title|job title|location|type|number|reference|ref|sku|iban|url"
    r"|value|text|comments?|label|salary|gender|language|colou?r|subject"
    r"|abteilung|betrag|bezeichnung|datum|nummer|stadt|nom|prénom|adresse|montant|libellé|nombre|apellidos?|ciudad"
    r"|importe|fecha|c[oó]digo|descripci[oó]n|cognome|naam|voornaam|namn|navn|nazwa|nazwisko|имя|фамилия"
    r"|氏名|名前|姓名|名称|이름",
    re.IGNORECASE,
)
_NAME_OR_VALUE = re.compile(
    r"(?:account|customer|client|supplier|vendor|employee|manager|owner|person|user|company|product|item|order|invoice"
    r"|price|cost|pay|place|town|state|street|site|office|branch|group|project|key|word|tag|note|message|from|to"
    r"|first|last|size|metric|source|target|term|translation|year|month|week|period|kunde|mitarbeiter|land|ort|lohn)s?",
    re.IGNORECASE,
)


def looks_like_data(first: Row, below: Sequence[Row]) -> bool:
    """Whether a first row is a record. Each column votes: a value is like those below it, and a name is not."""
    columns = _columns(first, below)
    values = sum(starmap(_is_value, columns))
    return values > 0 and values >= sum(starmap(_is_name, columns))


def _columns(first: Row, below: Sequence[Row]) -> list[tuple[Any, list[Any]]]:
    """Each of the row's cells that has a vote, with those below it."""
    below = [row for row in below if row != first]
    series = _series(first, below)
    return [(first[column], cells_in(below, column)) for column in filled(first) if column not in series]


def looks_like_names(first: Row, below: Sequence[Row]) -> bool:
    return not has_figures(first) and any(_is_name(first[at], cells_in(below, at)) for at in filled(first))


def is_evidently_header(first: Row, below: Sequence[Row]) -> bool:
    """Whether the table itself shows that a first row, which does not look like a record, is none."""
    if has_usual_names(first, below) or _series(first, below) or len(_standing_out(first, below)) > 1:
        return True
    columns = [(text_at(first, at), cells_in(below, at)) for at in filled(first)]
    return _is_spelt_apart(columns) or _is_lettered(columns)


def is_likely_header(first: Row, below: Sequence[Row]) -> bool:
    """One word over figures. That may be a record too, and likely is if it is spelt unlike the rest: `Ann,sick`."""
    if not (words := _standing_out(first, below)):
        return False
    texts = {at: text_at(first, at) for at in filled(first)}
    is_like_values = all(
        text in words or _case(text) in (_case(str(cell).strip()) for cell in cells_in(below, at))
        for at, text in texts.items()
    )
    is_spelt_alike = len(set(map(_case, texts.values()))) == 1
    return is_spelt_alike or not is_like_values or any(map(_NAME_OR_VALUE.fullmatch, texts.values()))


def _standing_out(first: Row, below: Sequence[Row]) -> set[str]:
    """The words over figures, codes and the like. They show nothing beside a value that is like those below it."""
    if any(starmap(_is_value, _columns(first, below))):
        return set()
    return {text for at in filled(first) if _stands_out(text := text_at(first, at), cells_in(below, at))}


def has_usual_names(first: Row, below: Sequence[Row]) -> bool:
    """One name that is hardly ever a value is enough. Of those that may be, as Price and Manager are, it takes all."""
    texts = {at: text_at(first, at) for at in filled(first)}
    for at, text in texts.items():
        if not _USUAL_NAME.fullmatch(text):
            continue
        others = [str(cell).strip() for cell in cells_in(below, at)]
        is_place = text == "ID" and any(len(other) == 2 and other.isalpha() for other in others)  # Idaho, Indonesia
        if text not in others and not is_place:
            return True
    return all(map(_NAME_OR_VALUE.fullmatch, texts.values()))


def _stands_out(text: str, below: Sequence[Any]) -> bool:
    """Whether the values are all figures, addresses, codes or the like, and this is not."""
    values = [cell for cell in below if not is_placeholder(str(cell))]
    if not values or is_placeholder(text):
        return False
    kinds = set(map(cell_kind, values))
    if kinds <= FIGURES or (CellKind.WORDS not in kinds and len(values) > 1):
        return cell_kind(text) not in kinds
    return any(
        not form.fullmatch(text) and all(form.fullmatch(str(value).strip()) for value in values)
        for form in ([_ADDRESS, _NO_NAME] if len(values) > 1 else [_ADDRESS])
    )


def _is_spelt_apart(columns: Sequence[tuple[str, Sequence[Any]]]) -> bool:
    """Whether the row is all in one letter case, and the values are in another. People and places have capitals."""
    cases = {_case(text) for text, _ in columns}
    if len(cases) > 1:
        return False
    apart = [cells for _, cells in columns if cases.isdisjoint(_case(str(cell)) for cell in cells)]
    if cases == {"lower"}:
        return (any(apart) and len(columns) > 1) or not any(cells for _, cells in columns)
    return sum(len(cells) > 2 for cells in apart) * 2 > max(2, len(columns))


def _is_lettered(columns: Sequence[tuple[str, Sequence[Any]]]) -> bool:
    """Whether the columns are called a, b, c. The rows may be too."""
    letters = [text.lower() for text, _ in columns]
    return letters == list(ascii_lowercase[: len(letters)]) and "b" not in [str(cell).lower() for cell in columns[0][1]]


def _case(text: str) -> str:
    return "lower" if text[0].islower() else "upper" if text.isupper() else "mixed"


def _is_value(cell: Any, below: Sequence[Any]) -> bool:
    kind, text = cell_kind(cell), str(cell).strip()
    if kind in FIGURES:
        return not below or kind in map(cell_kind, below)
    if _ADDRESS.fullmatch(text) or (kind is CellKind.CODE and _has_like(text, below)):
        return True
    if below and all(cell_kind(each) is kind and _NO_NAME.fullmatch(str(each).strip()) for each in [cell, *below]):
        return True
    return not text.islower() and below.count(cell) * 4 >= len(below) > 0


def _is_name(cell: Any, below: Sequence[Any]) -> bool:
    """Whether it is a word over figures. Many a cell is neither a name nor a value."""
    is_over_figures = bool(below) and cell_kind(cell) not in FIGURES and FIGURES.issuperset(map(cell_kind, below))
    return is_over_figures and not is_placeholder(str(cell).strip()) and not _is_value(cell, below)


def _has_like(code: str, below: Sequence[Any]) -> bool:
    """E001 is like E002, AB123 like CD456, and one account number like another."""
    others, digits = [str(cell).strip() for cell in below], sum(map(str.isdigit, code))
    if digits > 8 and any(sum(map(str.isdigit, other)) > 8 for other in others):
        return True
    if _DIGITS.sub("9", code) in (_DIGITS.sub("9", other) for other in others):
        return True
    return digits > 2 and _form(code) in (_form(other) for other in others if len(other) == len(code))


def _form(code: str) -> str:
    return re.sub(r"[^\W\d]", "A", re.sub(r"\d", "9", code))


def _series(row: Row, below: Sequence[Row]) -> Sequence[int]:
    """The columns that are named by years, weeks or sizes in order, as in `region,2025,2026`."""
    columns = [column for column in filled(row) if len(text := text_at(row, column)) < 5 and text.isdecimal()]
    if not columns:
        return ()
    numbers = [int(text_at(row, column)) for column in columns]
    steps = {later - earlier for earlier, later in pairwise(numbers)}
    if not (all(step > 0 for step in steps) or all(step < 0 for step in steps)):
        return ()
    label = text_at(row, filled(row)[0])
    is_name = bool(_USUAL_NAME.fullmatch(label) or _NAME_OR_VALUE.fullmatch(label))
    is_labelled = is_name and not any(label in other for other in below)
    is_unbroken = steps in ({1}, {-1}) and columns[0] > 0
    if not all(_YEAR.fullmatch(text_at(row, column)) for column in columns):
        return columns if (is_unbroken and len(numbers) > 4) or (is_labelled and steps) else ()
    cells = [str(cell) for column in columns for cell in cells_in(below, column)]
    heads_years = bool(cells) and all(map(_YEAR.fullmatch, cells))
    is_regular = is_unbroken or (len(numbers) > 2 and steps in ({1}, {-1}, {5}, {10}))
    return columns if is_labelled or (is_regular and not heads_years) else ()
