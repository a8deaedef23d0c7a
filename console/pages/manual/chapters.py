"""The manual's chapters: the Markdown files in `docs/`, rendered as the installation serves them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from django.conf import settings
from django.urls import reverse
from django.utils.safestring import SafeString
from markdown_it import MarkdownIt
from markdown_it.token import Token

from console.common.errors import existing

_LINK = re.compile(r"(?:docs/)?([\w-]+)\.md(?:#(.*))?")
_markdown = MarkdownIt("commonmark", {"html": False}).enable("table")


class Section(NamedTuple):
    title: str
    anchor: str
    level: int
    text: str


class Chapter(NamedTuple):
    slug: str
    html: SafeString
    sections: Sequence[Section]  # the first is what stands under the chapter's own title

    @property
    def title(self) -> str:
        return self.sections[0].title

    @property
    def url(self) -> str:
        return url_of(self.slug)

    @property
    def outline(self) -> list[Section]:
        return [section for section in self.sections if section.level == 2]


def url_of(slug: str, anchor: str = "") -> str:
    return reverse("manual-chapter", args=[slug]) + (f"#{anchor}" if anchor else "")


@cache
def slugs() -> list[str]:
    """In the order of the README's table."""
    found = {path.stem for path in (settings.ASSETS / "docs").glob("*.md")}
    listed = [link[1] for link in _LINK.finditer(_table_of_contents())]
    return list(dict.fromkeys([*(slug for slug in listed if slug in found), *sorted(found)]))


def chapters() -> list[Chapter]:
    return list(map(chapter, slugs()))


def chapter(slug: str) -> Chapter:
    return _rendered(existing(slug if slug in slugs() else None, "The manual has no such page."))


@cache
def contents() -> SafeString:
    return _html(_markdown.parse(_table_of_contents()))


def _table_of_contents() -> str:
    readme = (settings.ASSETS / "README.md").read_text(encoding="utf-8")
    return str(readme.partition("\n## Documentation\n")[2].partition("\n## ")[0])


@cache
def _rendered(slug: str) -> Chapter:
    source = (settings.ASSETS / "docs" / f"{slug}.md").read_text(encoding="utf-8")
    tokens = _markdown.parse(re.sub(r"(?m)^<!--.*-->$", "", source))
    sections = list(_sections(tokens))
    return Chapter(slug, _html(tokens[3:]), sections)  # the page has its own place for the title's three tokens


def _sections(tokens: list[Token]) -> Iterator[Section]:
    """Also gives each heading its anchor, which is the one that GitHub would."""
    starts = [position for position, token in enumerate(tokens) if token.type == "heading_open"]
    seen: Counter[str] = Counter()
    for start, end in pairwise([*starts, len(tokens)]):
        heading, title = tokens[start], _text(tokens[start + 1])
        stem = re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
        heading.attrs["id"] = anchor = f"{stem}-{seen[stem]}" if seen[stem] else stem
        seen[stem] += 1
        text = " ".join(" ".join(map(_text, tokens[start + 2 : end])).split())
        yield Section(title, anchor if start else "", int(heading.tag[1]), text)


def _text(token: Token) -> str:
    return "".join(map(_text, token.children)) if token.children else " " if "break" in token.type else token.content


def _html(tokens: list[Token]) -> SafeString:
    for token in tokens:
        if token.attrs.pop("style", "") == "text-align:right":  # the Content-Security-Policy allows no inline style
            token.attrs["class"] = "number"
        token.children = token.children and list(_with_our_links(token.children))
    html = _markdown.renderer.render(tokens, _markdown.options, {})
    html = html.replace("<table>", '<div class="scroll" tabindex="0"><table>').replace("</table>", "</table></div>")
    return SafeString(html.replace("<pre>", '<pre tabindex="0">'))


def _with_our_links(tokens: list[Token]) -> Iterator[Token]:
    """A link to a file that only a checkout has becomes its text."""
    is_served = True
    for token in tokens:
        if token.type == "link_open":
            address = str(token.attrs["href"])
            if link := _LINK.fullmatch(address):
                token.attrs["href"] = url_of(link[1], link[2] or "")
            is_served = bool(link) or address.startswith(("#", "https://"))
        if is_served or token.type not in ("link_open", "link_close"):
            yield token
