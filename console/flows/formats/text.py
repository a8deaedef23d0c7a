"""A text's lines, many at a time."""

import io
from collections.abc import Iterable, Iterator

from console.flows.formats.base import LONGEST_RECORD, Unreadable


class Lines:
    def __init__(self, pieces: Iterable[str]) -> None:
        self._pieces = pieces
        self.unended_line = 0  # the number of the last line, if no line break follows it

    def __iter__(self) -> Iterator[list[str]]:
        unfinished: list[str] = []
        count = 1
        for piece in self._pieces:
            end = max(piece.rfind("\n"), piece.rfind("\r")) + 1
            if end:
                lines = _split("".join([*unfinished, piece[:end]]))
                unfinished, count = [], count + len(lines)
                yield lines
            unfinished.append(piece[end:])
            if sum(map(len, unfinished)) > LONGEST_RECORD:
                raise Unreadable(f"This line is over {LONGEST_RECORD // 10**6} MB long.", count)
        if last := "".join(unfinished).removesuffix("\x1a"):  # with which DOS ended a file
            self.unended_line = count
            yield [last]


def _split(text: str) -> list[str]:
    """`splitlines` is the quicker, but also breaks at characters that end no line."""
    if any(map(text.__contains__, "\v\f\x1c\x1d\x1e\x85\u2028\u2029")):
        return io.StringIO(text, newline="").readlines()
    return text.splitlines(keepends=True)
