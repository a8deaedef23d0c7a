"""Tells notes, footers and broken lines from records. One sign is seldom enough, since a record may lack values."""

import re
from collections.abc import Sequence

from console.flows.formats.tables import cells, totals
from console.flows.formats.tables.cells import AnnotatedRow, CellKind, Row
from console.flows.formats.tables.first_row import looks_like_names
from console.flows.formats.tables.sample import RowPosition, RowSample

_NOTE = re.compile(
    r"(?:notes?|source|filters?|rows|records|count|total[\w ]*|error|warning)\s?:|page \d|end of|eof$|[*©]|#\s|.*:$"
    r"|(?:report |file )?(?:generated|printed|exported|prepared|created|run)(?:$|:| (?:on|by|at|from|with|\d))"
    r"|confidential|copyright|\(?\d+ (?:rows?|records?)\b",
    re.IGNORECASE,
)
_COUNT = re.compile(r"\((\d{1,12}) (?:rows?|row\(s\))(?: affected)?\)|(\d{1,12}) rows? selected\.")
_NAME_PARTICLES = {"al", "bin", "da", "de", "del", "den", "der", "di", "dos", "du", "la", "le", "ter", "van", "von"}
_NO_VALUE = re.compile(r"\W+|\W*(?:units?|uom|einheit(?:en)?|unités?|unidad(?:es)?)\W*", re.IGNORECASE)
_UNIT = re.compile(
    rf"\W*(?:in )?(?:(?:[km]|[1'][,.]?000 ?)?{cells.CURRENCY}|'000s?"
    r"|h|hrs?|hours|days|min|pcs|k?g|[kcm]?m[23²³]?|°[CF])(?:/\w+)?\W*"
)
_MAX_UNIT_LENGTH = 40
_RULE = re.compile(r"[-=]{2}[-=+| ]*")


def stated_count(row: Row, used: Sequence[int]) -> int | None:
    """The number in a line such as “(2 rows affected)”, with which a database's client ends its output."""
    found = _COUNT.fullmatch(cells.text_at(row, used[0])) if len(used) == 1 else None
    return int(found[1] or found[2]) if found else None


def is_rule(row: Row, used: Sequence[int]) -> bool:
    return all(_RULE.fullmatch(cells.text_at(row, column)) for column in used)


def is_labelled(row: Row) -> bool:
    """Whether it begins as totals and notes do."""
    text = next(cells.labels(row), "")
    return bool(_NOTE.match(text)) or totals.is_label(text)


def is_note(sample: RowSample, row: Row, used: Sequence[int], place: RowPosition) -> bool:
    first, text = used[0], cells.label_at(row, used[0])
    is_alone = len(used) == 1 < len(sample.columns)
    is_bare = sample.is_even and len(row) == 1 < sample.width
    if (kind := cells.cell_kind(row[first])) is not CellKind.WORDS:
        is_no_record = kind not in sample.kinds_in(first) or text.lstrip("0") == str(place.number)
        return is_alone and place.last and (place.apart or (is_bare and is_no_record))
    if len(used) > 1 and len(sample.columns) > 1 and not (place.apart or sample.lacking(row) or _NOTE.match(text)):
        return False
    is_unlike = bool(sample.rows) and CellKind.WORDS not in sample.kinds_in(first)
    is_worded = bool(_NOTE.match(text)) or (place.last and totals.closes(text))
    if is_alone:
        is_loose = is_bare and (place.last or sample.width > 2)
        is_hollow = sample.is_hollow(row) or (place.last and len(sample.lacking(row)) > 1)
        is_out = place.apart or _is_banner(sample, row, first) or is_loose or is_hollow
        return is_unlike or is_worded or is_out or _is_sentence(text, sample)
    if len(sample.columns) == 1:
        return place.last and is_worded + (is_unlike or _is_sentence(text, sample, least=2)) + place.apart > 1
    is_out = (place.apart and place.last) or bool(sample.lacking(row))
    if _NOTE.match(text):
        return is_unlike or (is_out and (place.last or place.apart))
    is_brief = len(used) <= max(2, len(sample.columns) // 2)
    is_code = text.isupper() and (" " not in text or any(map(str.isdigit, text)))  # MISC, among part numbers
    is_prose = first == sample.columns[0] and sample.is_word_among_figures(row, first) and not is_code
    return is_out and is_brief and is_prose


def may_be_record(sample: RowSample, row: Row, used: Sequence[int], place: RowPosition) -> bool:
    """Whether only its gaps, or a word such as “sick” among figures, make a row look like a note or like units."""
    first, text = used[0], cells.text_at(row, used[0])
    if continues_header(sample, row, used, place):
        texts = {at: cells.text_at(row, at)[:_MAX_UNIT_LENGTH] for at in used}
        has_unit = any(_UNIT.fullmatch(texts[at]) and CellKind.WORDS not in sample.kinds_in(at) for at in used)
        is_named = first == sample.columns[0] and not (_NO_VALUE.fullmatch(text) or _UNIT.fullmatch(text))
        return is_named or not (has_unit or all(map(_NO_VALUE.fullmatch, texts.values())))
    if cells.cell_kind(row[first]) is not CellKind.WORDS:
        return text.lstrip("0") != str(place.number) or first != sample.columns[0]
    if len(used) > 1:
        return not (_NOTE.match(text) and re.search("[ :]", text))
    if _NOTE.match(text) or totals.closes(text) or _is_banner(sample, row, first):
        return False
    if first != sample.columns[0]:
        return not (sample.is_word_among_figures(row, first) and len(text.split()) > 2)
    is_unlike = bool(kinds := sample.kinds_in(first)) and CellKind.WORDS not in kinds
    is_value = text.isupper() or cells.is_placeholder(text)  # MISC, among part numbers
    return not ((is_unlike and not is_value) or _is_sentence(text, sample))


def _is_banner(sample: RowSample, row: Row, first: int) -> bool:
    return any(merge.left == first and merge.right >= sample.columns[-1] for merge in cells.merges_in(row))


def _is_sentence(text: str, sample: RowSample, least: int = 3) -> bool:
    """Whether it has more words than any record's text, and is not capitalized as a long name is."""
    words = [word for word in text.split() if word not in _NAME_PARTICLES]
    more = len(words) - max(sample.most_words, least - 1)
    return more > 4 or (more > 0 and sum(map(str.islower, words)) * 2 >= len(words))


def continues_header(sample: RowSample, row: Row, used: Sequence[int], place: RowPosition) -> bool:
    """Units, or other names for the columns, right below the header."""
    if place.number:
        return False
    texts, first = {at: cells.text_at(row, at)[:_MAX_UNIT_LENGTH] for at in used}, sample.columns[0]
    is_nameless = len(sample.columns) > 1 and (first not in texts or bool(_NO_VALUE.fullmatch(texts[first])))
    is_worded = all(cells.cell_kind(row[at]) is CellKind.WORDS for at in used)
    if not (is_nameless or is_worded):
        return False
    unlike = {text for at, text in texts.items() if _is_out_of_place(sample, row, at)}
    if is_nameless and all(
        text in unlike or _NO_VALUE.fullmatch(text) or _UNIT.fullmatch(text) for text in texts.values()
    ):
        return True
    return is_worded and (len(unlike) > 1 or any(text[0] in "([" or _UNIT.fullmatch(text) for text in unlike))


def _is_out_of_place(sample: RowSample, row: Row, column: int) -> bool:
    """Whether it is a word among figures or codes, or a code among figures. N/A may stand anywhere."""
    text, kind, kinds = cells.text_at(row, column), cells.cell_kind(row[column]), sample.kinds_in(column)
    is_stand_in = cells.is_placeholder(text) and any(map(str.isalpha, text))
    return bool(kinds) and not (kind in cells.FIGURES or kind in kinds or CellKind.WORDS in kinds or is_stand_in)


def begins_another_table(sample: RowSample, row: Row, used: Sequence[int], place: RowPosition) -> bool:
    is_heading = place.apart and len(used) > 1 and cells.has_figures(place.below) and not is_labelled(row)
    return is_heading and looks_like_names(row, sample.rows)


def is_broken(sample: RowSample, row: Row, place: RowPosition) -> bool:
    """Some programs leave out the delimiters of empty last cells. A short line may also have lost a part."""
    if not sample.is_text or len(row) >= sample.width:
        return False
    is_cut = (isinstance(row, AnnotatedRow) and row.unended) or (len(row) == 1 and sample.width > 2)
    if is_cut and sample.is_even and sample.columns[-1] in sample.usual:
        return True
    goes_on = len(row) + len(place.below) == sample.width + 1 and _ends_early(sample, place.below)
    return goes_on or _ends_early(sample, row)


def _ends_early(sample: RowSample, row: Row) -> bool:
    """Whether its last cell is unlike the column that it is in, but like the table's last."""
    if not 1 < len(row) < sample.width or len(sample.whole) * 2 <= len(sample.rows) or cells.is_placeholder(row[-1]):
        return False
    kind, own = cells.cell_kind(row[-1]), sample.kinds_in(len(row) - 1)
    return bool(own) and kind not in own and kind is not CellKind.CODE and kind in sample.kinds_in(sample.columns[-1])


def is_shifted_right(sample: RowSample, row: Row, width: int) -> bool:
    """A delimiter in a value moves the cells after it to the right, unseen if the last of them is empty."""
    has_spare = sample.is_even and len(row) > width and all(len(other) == width for other in sample.rows)
    return has_spare and bool(cells.text_at(row, sample.columns[-1])) and sample.columns[-1] not in sample.usual
