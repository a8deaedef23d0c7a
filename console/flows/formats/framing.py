"""The lines of a text file before and after its records, such as a bank's header and trailer."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Self

from console.common.wording import counted
from console.flows.context import Context
from console.flows.errors import StepError
from console.flows.fields import Kind, setting
from console.flows.formats.base import Unreadable
from console.flows.formats.text import LINE_BREAK, TextReadOptions, TextWriteOptions
from console.flows.records.values import as_text
from console.flows.templates import Piece, Template

MAX_SKIPPED = 1000


class FramedReadOptions(TextReadOptions):
    skip_first: int = setting(
        Kind.NUMBER,
        "Lines to skip at the start",
        "For CSV and fixed width. Later steps have them as `first_line`.",
        default=0,
        ge=0,
        le=MAX_SKIPPED,
        advanced=True,
    )
    skip_last: int = setting(
        Kind.NUMBER,
        "Lines to skip at the end",
        "Empty ones after them don't count. Later steps have them as `last_line`.",
        default=0,
        ge=0,
        le=MAX_SKIPPED,
        advanced=True,
    )


def unframed(text: Iterable[list[str]], options: FramedReadOptions) -> Iterator[list[str]]:
    """The lines without those that are skipped. The first become empty ones, so that the others keep their numbers."""
    first: list[str] = []
    held: list[str] = []
    count = 0
    for lines in text:
        if some := lines[: options.skip_first - len(first)]:
            first += some
            lines = lines[len(some) :]
            if len(first) == options.skip_first:
                options.skipped["first_line"] = _joined(first)
            yield ["\n"] * len(some)
        if lines and first and not _end_of(first) and vars(options).get("columns"):  # a header would pass for a record
            raise Unreadable(
                "Only empty lines stand where the step skips the first ones, so the header may come after them. "
                "Remove them, or correct “Lines to skip at the start” (skip_first)."
            )
        if not options.skip_last:
            yield lines
            continue
        if end := _end_of(lines):
            count = len(held) + end
        held += lines
        if count > options.skip_last:
            yield held[: count - options.skip_last]
            held, count = held[count - options.skip_last :], options.skip_last
    if (first or options.skip_last) and len(first) + count < options.skip_first + options.skip_last:
        lines_skipped = counted(options.skip_first + options.skip_last, "line")
        raise Unreadable(f"The step skips {lines_skipped}, and this file has fewer. It may have been cut short.")
    if count:
        options.skipped["last_line"] = _joined(held[:count])


def _end_of(lines: Sequence[str]) -> int:
    """Where the empty lines at the end begin. A spreadsheet saves an empty row as its delimiters."""
    return next((end for end in range(len(lines), 0, -1) if lines[end - 1].strip(" \t\r\n,;|\x1a")), 0)


def _joined(lines: Iterable[str]) -> str:
    return "\n".join(line.rstrip("\r\n") for line in lines)


class FramedWriteOptions(TextWriteOptions):
    first_line: Template = setting(
        Kind.TEMPLATE,
        "First line",
        "For CSV and fixed width. Its parts follow each other with nothing between them.",
        default=Template(""),
        in_parts=True,
        advanced=True,
    )
    last_line: Template = setting(
        Kind.TEMPLATE,
        "Last line",
        "Such as a trailer, with a count and a total from an earlier step.",
        default=Template(""),
        in_parts=True,
        advanced=True,
    )
    opening: str = ""
    closing: str = ""

    @property
    def surroundings(self) -> Sequence[Template]:
        return self.first_line, self.last_line

    def start(self, context: Context) -> Self:
        opening = self._lines(self.first_line, context, "First line")
        return self.model_copy(
            update={"opening": opening, "closing": self._lines(self.last_line, context, "Last line")}
        )

    def line_of(self, pieces: Sequence[Piece]) -> str:
        """Joins the texts of one line."""
        return "".join(piece.value for piece in pieces)

    def _lines(self, template: Template, context: Context, title: str) -> str:
        lines: list[list[Piece]] = [[]]
        try:
            for value, inserted in template.pieces(context):
                text, *others = LINE_BREAK.split(as_text(value))
                if inserted and others:
                    raise StepError("A value holds a line break, which would begin another line.")
                lines[-1].append(Piece(text, inserted))
                lines += ([Piece(other, False)] for other in others)
            texts = [self.line_of([piece for piece in line if piece != ("", False)]) for line in lines]
        except StepError as error:
            raise error.as_step_error().within(title) from None
        return "".join(text + self.newline for text in (texts if texts[-1] else texts[:-1]))
