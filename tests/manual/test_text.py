"""The manual's links lead somewhere, and its commands and settings exist."""

import re

import pytest
from django.core.management import get_commands, load_command_class

from tests.manual.pages import CHAPTERS, DOCS, PAGES, ROOT


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_contents_list_every_page():
    contents = (DOCS / "README.md").read_text()
    assert [page.name for page in CHAPTERS if f"({page.relative_to(DOCS)})" not in contents] == []


def test_commands_their_options_and_settings_exist():
    text = "\n".join(page.read_text() for page in PAGES if page.name != "CHANGELOG.md")
    commands = re.findall(r"(?m)(?:`|^ *(?:\w+=\S+ )*)tickwell ([a-z_]+)([^`\n#|]*)", text)
    assert len(commands) > 10
    for name, rest in commands:
        usage = load_command_class(get_commands()[name], name).create_parser("tickwell", name).format_help()
        assert [option for option in re.findall(r"--[\w-]+", rest) if option not in usage] == [], name
    targets = set(re.findall(r"(?m)^([\w-]+):", (ROOT / "Makefile").read_text()))
    assert set(re.findall(r"(?m)(?:`|^)make (\w+)", text)) <= targets
    source = "".join(path.read_text() for path in [*(ROOT / "console").rglob("*.py"), *ROOT.glob("deploy/*.service")])
    assert [name for name in set(re.findall(r"TICKWELL_[A-Z_]+", text)) if name not in source] == []
