"""JSON: a list of records, or one record. Numbers keep every digit."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from typing import IO, Any, NoReturn

from console.common import half_characters
from console.flows.formats.base import MAX_DEPTH, MAX_RECORD_SIZE, Format, Reject, Unreadable, fail
from console.flows.formats.text import NestedReadOptions, TextWriteOptions, blocks, encoded
from console.flows.records.batches import Batch, Objects, Origins
from console.flows.records.portions import portions
from console.flows.records.values import Record, as_json, as_json_lines

_SPACE = re.compile(r"\s*")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_TOKEN = 20  # a fault this near the end of what has been read may only be a word or an escape cut in two


def read(file: IO[bytes], options: NestedReadOptions) -> Iterator[Batch]:
    return batches_of(records_in(blocks(file, options.encoding), options, reject=options.reject))


def records_in(
    pieces: Iterable[str], options: NestedReadOptions, line: int = 1, reject: Reject = fail
) -> Iterator[tuple[int, Record]]:
    """Each with its line. Any number of documents may follow each other."""
    text = _Text(iter(pieces), line)
    path = options.path.split(".") if options.path else []
    while text.peek():
        for start, value in _items(text, path):
            record = value if isinstance(value, dict) else {"value": value}
            if text.had_surrogates and (spelt := half_characters.spelt_out(record)) != record:
                reject(spelt, Unreadable(half_characters.CAUSE, start, quote=as_json(spelt)))
            else:
                yield start, record


def batches_of(numbered: Iterator[tuple[int, Record]]) -> Iterator[Batch]:
    for some in portions(numbered):
        yield Objects([record for _, record in some], Origins(lines=[line for line, _ in some]))


def _items(text: "_Text", path: Sequence[str]) -> Iterator[tuple[int, Any]]:
    if path:
        names = []
        for _ in text.members("{}") if text.peek() == "{" else []:
            names.append(text.value())
            text.take(":")
            if names[-1] == path[0]:
                yield from _items(text, path[1:])
            else:
                text.value()
        if path[0] not in names:
            cause = f"There is no field “{path[0]}” here, where the records should be."
            raise Unreadable(cause, text.line(), quote=", ".join(map(str, names)))
    else:
        for _ in text.members("[]") if text.peek() == "[" else [None]:
            line = text.line()
            if (value := text.value()) is not None:
                yield line, value


def _object(pairs: list[tuple[str, Any]]) -> Record:
    if len(found := dict(pairs)) < len(pairs):
        raise Unreadable("Two fields of one record have the same name.", quote=", ".join(name for name, _ in pairs))
    return found


def _refuse(word: str) -> NoReturn:
    raise Unreadable(f"This is not valid JSON: {word} is not a number.")


_decode = json.JSONDecoder(parse_float=Decimal, parse_constant=_refuse, object_pairs_hook=_object).raw_decode


def _depth(value: Any) -> int:
    items = value.values() if isinstance(value, dict) else value
    return 1 + max((_depth(item) for item in items if isinstance(item, dict | list)), default=0)


class _Text:
    """A window that slides along the file, so that a list of any length is read one item at a time."""

    def __init__(self, pieces: Iterator[str], line: int) -> None:
        self._pieces = pieces
        self._window = ""
        self._at = self._counted = 0
        self._line = line
        self.had_surrogates = False  # among the escapes of the last value

    def peek(self) -> str:
        """The next character that is not white space, or nothing at the end."""
        while not (mark := self._window[self._at : self._at + 1]) or mark.isspace():
            self._at = _SPACE.match(self._window, self._at).end()  # type: ignore[union-attr]
            if self._at == len(self._window) and not self._widen():
                return ""
        return mark

    def _more(self) -> str:
        if not (mark := self.peek()):
            raise Unreadable("The file ends too soon: a bracket is never closed.", self.line())
        return mark

    def take(self, marks: str) -> str:
        if (mark := self._more()) not in marks:
            raise self._fault(f"This is not valid JSON: expecting {' or '.join(map(repr, marks))}.")
        self._at += 1
        return mark

    def members(self, brackets: str) -> Iterator[None]:
        """Stops at the start of each member of a list or an object."""
        self.take(brackets[0])
        while self._more() != brackets[1]:
            yield
            if self.take("," + brackets[1]) != ",":
                return
        self._at += 1

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = _decode(self._window, self._at)
                if end > len(self._window) - _TOKEN and self._widen():
                    continue
                self._check(value, end)
            except json.JSONDecodeError as error:
                cut_short = error.pos > len(self._window) - _TOKEN or error.msg.startswith("Unterminated")
                if cut_short and self._widen():
                    continue
                self._at = error.pos
                raise self._fault(
                    f"This is not valid JSON: {re.sub(' (starting )?at$', '', error.msg.lower())}."
                ) from None
            except Unreadable as fault:
                fault.line = fault.line or self.line()
                raise
            except RecursionError:
                raise self._fault(f"Lists and objects are nested more than {MAX_DEPTH} deep.") from None
            except (ValueError, ArithmeticError):
                raise self._fault("A number in this record is too long.") from None
            self._at = end
            return value

    def _check(self, value: Any, end: int) -> None:
        """Refuses here, where the line is known, what no later step could store."""
        if end - self._at > 2 * MAX_DEPTH and isinstance(value, dict | list):
            brackets = self._window.count("{", self._at, end) + self._window.count("[", self._at, end)
            if brackets > MAX_DEPTH and _depth(value) > MAX_DEPTH:
                raise RecursionError
        self.had_surrogates = bool(_SURROGATE.search(self._window, self._at, end))

    def line(self) -> int:
        self._line += self._window.count("\n", self._counted, self._at)
        self._counted = self._at
        return self._line

    def _widen(self) -> bool:
        """Doubles what is unread, so that a long value is parsed again only a few times."""
        unread = len(self._window) - self._at
        if unread > MAX_RECORD_SIZE:
            cause = f"A record is over {MAX_RECORD_SIZE // 10**6} MB. If it holds a list, set “records” to that field."
            raise Unreadable(cause, self.line())
        more, size = [], 0
        while size <= min(unread, MAX_RECORD_SIZE - unread) and (piece := next(self._pieces, None)) is not None:
            more.append(piece)
            size += len(piece)
        if size:
            self.line()
            self._window = "".join([self._window[self._at :], *more])
            self._at = self._counted = 0
        return bool(size)

    def _fault(self, cause: str) -> Unreadable:
        return Unreadable(cause, self.line(), quote=self._window[self._at : self._at + 80].partition("\n")[0])


def write(batches: Iterable[Batch], fields: Sequence[str], options: TextWriteOptions) -> Iterator[bytes]:
    return encoded(_array(batches, options.newline), options.encoding)


def _array(batches: Iterable[Batch], end: str) -> Iterator[str]:
    before = f"[{end}"
    for batch in filter(None, batches):
        yield before + as_json_lines(batch.records())[:-1].replace("\n", f",{end}")
        before = f",{end}"
    yield f"[]{end}" if before[0] == "[" else f"{end}]{end}"


FORMAT = Format(
    name="json",
    label="JSON",
    media_type="application/json",
    read=read,
    read_options=NestedReadOptions,
    write=write,
    write_options=TextWriteOptions,
)
