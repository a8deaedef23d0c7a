"""The manual's chapters: the Markdown files in `docs/`, rendered as the installation serves them."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from django.conf import settings
from django.urls import reverse
from django.utils.safestring import SafeString
from markdown_it import MarkdownIt
from markdown_it.token import Token

from console.common.errors import existing

CONTENTS = "README"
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
    """Each chapter's path in `docs/`, without `.md`, in the order of the contents."""
    return _listed(_source(CONTENTS))


def chapters() -> list[Chapter]:
    return list(map(chapter, slugs()))


@cache
def parts() -> dict[str, list[Chapter]]:
    """The chapters under each heading of the contents."""
    found = re.findall(r"(?ms)^## (.*?)$(.*?)(?=^## |\Z)", _source(CONTENTS))
    return {title: list(map(chapter, _listed(text))) for title, text in found}


def chapter(slug: str) -> Chapter:
    return _rendered(existing(slug if slug in slugs() else None, "The manual has no such page."))


def contents() -> SafeString:
    return _rendered(CONTENTS).html


def picture(name: str) -> Path:
    pictures = {path.name: path for path in (settings.ASSETS / "docs/images").iterdir()}
    return existing(pictures.get(name), "The manual has no such picture.")


def _source(slug: str) -> str:
    return str((settings.ASSETS / "docs" / f"{slug}.md").read_text(encoding="utf-8"))


def _listed(text: str) -> list[str]:
    return list(dict.fromkeys(re.findall(r"\]\(([\w/-]+)\.md\)", text)))


@cache
def _rendered(slug: str) -> Chapter:
    tokens = _markdown.parse(re.sub(r"(?m)^<!--.*-->$", "", _source(slug)))
    sections = list(_sections(tokens))
    return Chapter(slug, _html(tokens[3:], slug), sections)  # the page has its own place for the title's three tokens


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


def _html(tokens: list[Token], slug: str) -> SafeString:
    for token in tokens:
        if token.attrs.pop("style", "") == "text-align:right":  # the Content-Security-Policy allows no inline style
            token.attrs["class"] = "number"
        token.children = token.children and list(_with_our_links(token.children, slug))
    html = _markdown.renderer.render(tokens, _markdown.options, {})
    html = html.replace("<table>", '<div class="scroll" tabindex="0"><table>').replace("</table>", "</table></div>")
    return SafeString(html.replace("<pre>", '<pre tabindex="0">'))


def _with_our_links(tokens: list[Token], slug: str) -> Iterator[Token]:
    """A link to a file that only a checkout has becomes its text."""
    address: str | None = None
    for token in tokens:
        if token.type == "image":
            token.attrs["src"] = _served_at(str(token.attrs["src"]), slug) or ""
        elif token.type == "link_open":
            address = _served_at(str(token.attrs["href"]), slug)
            token.attrs["href"] = address or ""
        if address or token.type not in ("link_open", "link_close"):
            yield token


def _served_at(link: str, slug: str) -> str | None:
    if link.startswith(("#", "https://")):
        return link
    relative, _, anchor = link.partition("#")
    path = posixpath.normpath(posixpath.join(posixpath.dirname(slug), relative)).removesuffix(".md")
    if path.startswith("images/"):
        return reverse("manual-picture", args=[path.removeprefix("images/")])
    if path == CONTENTS:
        return reverse("manual") + (f"#{anchor}" if anchor else "")
    return url_of(path, anchor) if path in slugs() else None
