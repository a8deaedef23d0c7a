"""Finds the `:name` binds and the words of a statement, passing over its strings, quoted names and comments."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache

_STANDARD = [r"'[^']*'?", r'"[^"]*"?', r"--[^\n]*"]
_BACKTICKS = r"`[^`]*`?"
_QUOTED = {
    "sqlite": [*_STANDARD, _BACKTICKS, r"\[[^\]]*\]?"],
    "postgresql": [
        r"[eE]'(?:[^'\\]|\\.|'')*+'?",
        r"\$(?P<tag>(?:[^\W\d]\w*)?)\$.*?(?:\$(?P=tag)\$|\Z)",
        r"--[^\n\r]*",
        *_STANDARD,
    ],
    "mysql": [r"'(?:[^'\\]|\\.)*+'?", r'"(?:[^"\\]|\\.)*+"?', _BACKTICKS, r"(?:--(?=[\x00- ])|#)[^\n]*"],
    "oracle": [r"[nN]?[qQ]'(?:\[.*?\]|\(.*?\)|\{.*?\}|<.*?>|(?P<mark>[^\[({<]).*?(?P=mark))'", *_STANDARD],
    "mssql": [*_STANDARD, r"\[(?:[^\]]|\]\])*+\]?"],
}
_NESTED_COMMENTS = {"postgresql", "mssql"}
_BIND = r"(?<![:\w]):(?P<bind>[^\W\d]\w*)"
_EXPRESSION = re.compile(r"\{\{\s*(=|[^\W\d][\w-]*[.\[(])")
_COMMENT_MARKS = re.compile(r"/\*|\*/")


@dataclass(frozen=True)
class Statement:
    pieces: tuple[str, ...]  # the text around the binds
    binds: tuple[str, ...]
    words: tuple[str, ...]  # in lower case, with ";" between statements
    code: tuple[str, ...]  # the pieces, at the same length, with comments blank and each string a lone '

    def render(self, mark: Callable[[int], str], escape: Callable[[str], str] = str) -> str:
        """The statement with `mark(n)` in the place of its nth bind, counting from 1."""
        rest = (mark(number) + escape(piece) for number, piece in enumerate(self.pieces[1:], start=1))
        return escape(self.pieces[0]) + "".join(rest)


@lru_cache(maxsize=256)
def read(sql: str, dialect: str) -> Statement:
    spans, binds, words, start, code = [], [], [], 0, list(sql)
    for token in _tokens(sql, dialect):
        if token["bind"]:
            spans.append(slice(start, token.start()))
            binds.append(token["bind"])
            start = token.end()
        elif token["word"]:
            words.append(token["word"].lower())
        elif token[0][0] not in '"`[':
            end = _comment_end(sql, token.end(), dialect) if token["comment"] else token.end()
            mark = "" if token[0][0] in "/-#" else "'"
            code[token.start() : end] = mark.ljust(end - token.start())
    while words[-1:] == [";"]:
        words.pop()
    spans.append(slice(start, None))
    pieces = tuple(sql[span] for span in spans)
    return Statement(pieces, tuple(binds), tuple(words), tuple("".join(code[span]) for span in spans))


def certain_binds(sql: str) -> set[str]:
    """The names that are binds whichever database reads the statement."""
    return set.intersection(*(set(read(sql, dialect).binds) for dialect in _QUOTED))


def is_one_of(sql: str, verbs: set[str]) -> bool:
    """Whether some database would read it as a single statement that starts with one of those words."""
    readings = (read(sql, dialect).words for dialect in _QUOTED)
    return any(verbs.intersection(words[:1]) and ";" not in words for words in readings)


def has_expression(sql: str) -> bool:
    """Whether someone has put {{ … }} in the SQL itself. PostgreSQL's '{{1,2},{3,4}}' is not that."""
    return bool(_EXPRESSION.search(sql))


def unbound(name: str) -> str:
    return f"The SQL uses :{name}, but no value is bound to that name."


def _tokens(sql: str, dialect: str) -> Iterator[re.Match[str]]:
    # MySQL runs what stands in /*! … */, so there it is no comment.
    comment = r"(?P<comment>/\*(?!M?!))" if dialect == "mysql" else r"(?P<comment>/\*)"
    pattern = re.compile("|".join([comment, *_QUOTED[dialect], _BIND, r"(?P<word>[^\W\d][\w$]*|;)"]), re.DOTALL)
    position = 0
    while token := pattern.search(sql, position):
        position = _comment_end(sql, token.end(), dialect) if token["comment"] else token.end()
        yield token


def _comment_end(sql: str, start: int, dialect: str) -> int:
    if dialect not in _NESTED_COMMENTS:
        return end + 2 if (end := sql.find("*/", start)) >= 0 else len(sql)
    depth = 1
    for mark in _COMMENT_MARKS.finditer(sql, start):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return mark.end()
    return len(sql)
