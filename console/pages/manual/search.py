"""Finds the sections of the manual that hold all of some words."""

import re
from typing import NamedTuple

from console.pages.manual.chapters import Chapter, Section, chapters, url_of

MAX_WORDS = 10
MAX_HITS = 30
EXCERPT_LENGTH = 220
FOR_MAINTAINERS = {"architecture", "contributing", "performance"}  # these come last


class Hit(NamedTuple):
    chapter: Chapter
    section: Section
    excerpt: list[str]  # every second piece is one of the words

    @property
    def url(self) -> str:
        return url_of(self.chapter.slug, self.section.anchor)


def search(query: str) -> list[Hit]:
    """A word may be the start of one. Those in a heading count most."""
    if not (typed := re.findall(r"\w+", query)[:MAX_WORDS]):
        return []
    words = [re.compile(rf"\b{re.escape(word)}", re.IGNORECASE) for word in typed]

    def rank(chapter: Chapter, section: Section) -> tuple[bool, int, int]:
        in_title = sum(bool(word.search(section.title)) for word in words)
        return chapter.slug in FOR_MAINTAINERS, -in_title, -min(len(word.findall(section.text)) for word in words)

    found = [
        (chapter, section)
        for chapter in chapters()
        for section in chapter.sections
        if all(word.search(f"{chapter.title} {section.title} {section.text}") for word in words)
        and any(word.search(f"{section.title} {section.text}") for word in words)
    ]
    found.sort(key=lambda each: rank(*each))
    any_word = re.compile(f"({'|'.join(word.pattern for word in words)})", re.IGNORECASE)
    return [Hit(chapter, section, _excerpt(section.text, any_word)) for chapter, section in found[:MAX_HITS]]


def _excerpt(text: str, any_word: re.Pattern[str]) -> list[str]:
    first = any_word.search(text)
    start = text.rfind(" ", 0, max(first.start() - EXCERPT_LENGTH // 4, 0)) + 1 if first else 0
    end = text.find(" ", start + EXCERPT_LENGTH)
    return any_word.split(("… " if start else "") + (text[start:] if end < 0 else f"{text[start:end]} …"))
