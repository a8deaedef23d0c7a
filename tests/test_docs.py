"""The manual's links lead somewhere, its commands exist, and its examples work."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from django.core.management import get_commands, load_command_class

from console import yamlfiles
from console.flows.definition import Flow
from console.flows.program import compile_flow
from console.validation import parse
from schedules.recurrence.definition import Definition
from tests.support.installation import migrated
from tests.support.servers import eventually

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"(?ms)^ *```{language}\n(.*?)^ *```", page.read_text())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []


def test_commands_their_options_and_settings_exist():
    text = "\n".join(page.read_text() for page in PAGES)
    commands = re.findall(r"(?m)(?:`|^ *(?:\w+=\S+ )*)tickwell ([a-z_]+)([^`\n#|]*)", text)
    assert len(commands) > 10
    for name, rest in commands:
        usage = load_command_class(get_commands()[name], name).create_parser("tickwell", name).format_help()
        assert [option for option in re.findall(r"--[\w-]+", rest) if option not in usage] == [], name
    targets = set(re.findall(r"(?m)^([\w-]+):", (ROOT / "Makefile").read_text()))
    assert set(re.findall(r"(?m)(?:`|^)make (\w+)", text)) <= targets
    source = "".join(path.read_text() for path in [*(ROOT / "console").rglob("*.py"), *ROOT.glob("deploy/*.service")])
    assert [name for name in set(re.findall(r"TICKWELL_[A-Z_]+", text)) if name not in source] == []


def test_the_integrations_and_schedules_in_examples_are_valid():
    examples = [text for page in PAGES for text in blocks(page, "yaml") if re.search(r"(?m)^(steps|rules):", text)]
    documents = [yamlfiles.load(text.encode()) for text in examples]
    flows = [compile_flow(parse(Flow, {"name": "Example"} | each)) for each in documents if "steps" in each]
    schedules = [parse(Definition, each) for each in documents if "rules" in each]
    assert flows
    assert schedules


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed.")
def test_the_api_example_runs(tmp_path, either_database):
    [script] = blocks(ROOT / "docs" / "api.md", "sh")
    with migrated(tmp_path / "home") as installation:
        api = installation.administrator()
        installation.serve()
        given = {"URL": installation.url, "TOKEN": installation.run("token", "ada").stdout.strip(), "no_proxy": "*"}
        subprocess.run(["bash", "-e", "-c", script], env=os.environ | given, check=True)
        [run] = eventually(lambda: api.get("/runs?status=succeeded&trigger=adhoc")["items"])
        assert run["steps"][0]["message"] == "Hello, auditors"
        assert api.get("/integrations/HELLO/schedule")["state"] == "started"
