"""The installation serves the manual, and every page links to its part."""

import re

import pytest
from django.urls import URLPattern, get_resolver

from console.flows.registry import STEPS
from console.pages.manual import chapters, topics
from console.pages.manual.search import search
from tests.manual.pages import CHAPTERS, DOCS, ROOT


def views(resolver):
    for entry in resolver.url_patterns:
        if not isinstance(entry, URLPattern):
            yield from views(entry)
        elif hasattr(entry.callback, "ability") and entry.callback.__module__.split(".")[2] != "manual":
            yield entry.name, entry.callback.__module__


def exists(topic):
    slug, _, anchor = topic.partition("#")
    return slug in chapters.slugs() and (not anchor or f'id="{anchor}"' in chapters.chapter(slug).html)


def test_every_page_has_a_part_of_the_manual():
    """A new area needs a chapter of its own name, or a line in `topics.AREAS`."""
    found = dict(views(get_resolver()))
    assert len(found) > 100
    wanted = {topics.topic_of(name, module) for name, module in found.items()}
    wanted |= {f"reference/steps#{type}" for type in STEPS}
    assert [topic for topic in wanted if not exists(topic)] == []
    assert topics.PAGES.keys() <= found.keys()


def test_no_page_goes_without_the_link():
    templates = {
        str(path.relative_to(ROOT / "templates")): path.read_text() for path in ROOT.glob("templates/**/*.html")
    }
    assert {name for name, text in templates.items() if "{% block help %}" in text} == {
        "page.html",
        "manual/frame.html",
    }
    frames = {name for name, text in templates.items() if 'extends "document.html"' in text}
    assert frames == {"page.html", "auth_layout.html", "components/dialog_alone.html"}


def test_every_chapter_is_served_with_links_that_lead_somewhere_and_no_inline_style():
    assert {DOCS / f"{slug}.md" for slug in chapters.slugs()} == set(CHAPTERS)
    for slug, html in [("", chapters.contents()), *((each.slug, each.html) for each in chapters.chapters())]:
        links = re.findall(r'href="(?!https://)([^"]*)"', html)
        paths = {slug + link if link[0] == "#" else link.removeprefix("/manual/") for link in links}
        targets = {re.sub(r"/(?=#|$)", "", path) for path in paths} - {""}
        assert [target for target in targets if not exists(target)] == [], slug
        assert not re.search(r"<[^<>]* style=|&lt;!-- (Made|End)", html), slug


def test_a_page_leads_to_its_section(pages):
    assert 'href="/manual/reference/audit/#the-trail"' in pages.get("/audit/").text
    assert '<h2 id="the-trail">The trail</h2>' in pages.get("/manual/reference/audit/").text
    assert pages.get("/manual/nothing/").status_code == 404


def test_pictures_are_served_and_no_other_file(pages):
    sources = {each for chapter in chapters.chapters() for each in re.findall(r'<img src="([^"]*)"', chapter.html)}
    assert {pages.get(source).status_code for source in sources} == {200}
    reply = pages.get("/manual/images/dashboard.png")
    assert (reply["Content-Type"], reply.content[:4]) == ("image/png", b"\x89PNG")
    for address in ["images/nothing.png", "images/..", "../CHANGELOG/"]:
        assert pages.get(f"/manual/{address}").status_code == 404


@pytest.mark.parametrize(
    ("query", "first"), [("clock changes", "/schedules/#clock-changes"), ("INVITATION", "/people/#invit")]
)
def test_search_puts_headings_first(query, first):
    assert first in search(query)[0].url


def test_search_marks_the_words_and_keeps_the_query_as_text(pages):
    assert "<mark>backfill</mark>" in pages.get("/manual/?q=backfill").text
    html = pages.get("/manual/", {"q": "<b>zzzz ("}).text
    assert "has all of “&lt;b&gt;zzzz (”" in html
