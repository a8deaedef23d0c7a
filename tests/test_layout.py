"""What import-linter can't hold by itself: that its contract is whole, and that no two files import each other."""

import re
import tomllib
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import grimp
import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = ["console", "schedules", "runs"]


@pytest.fixture(scope="module")
def graph():
    return grimp.build_graph(*PACKAGES, cache_dir=None)


def sources():
    return [path for package in PACKAGES for path in (ROOT / package).rglob("*.py")]


def test_the_contract_names_every_part_of_the_three_packages(graph):
    contract = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"][0]
    parts = {child for package in PACKAGES for child in graph.find_children(package)}
    named = set(re.findall(r"[\w.]+", " ".join(contract["layers"])))
    assert named == {part for part in parts if not part.endswith(".migrations")}


def test_files_import_each_other_in_no_cycle(graph):
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports)


def test_only_pages_and_the_api_know_of_requests_forms_and_templates():
    web = re.compile(r"(?m)^\s*(from|import) (ninja|django\.(http|forms|shortcuts|template)|django import .*forms)\b")
    users = {path.relative_to(ROOT).parts[:2] for path in sources() if web.search(path.read_text())}
    assert users - {("console", "environment.py"), ("console", "settings.py")} == {
        ("console", "api"),
        ("console", "pages"),
    }


def test_no_signal_of_our_own_stands_in_for_a_call():
    assert [path for path in sources() if re.search(r"\bSignal\(", path.read_text())] == []


def test_each_area_of_the_pages_has_its_templates_and_its_tests():
    areas = {path.parent.name for path in (ROOT / "console/pages").glob("*/urls.py")}
    assert areas <= {path.name for path in (ROOT / "templates").iterdir()}
    assert areas - {"settings"} <= {path.name for path in (ROOT / "tests").iterdir()}  # its tests are in `installation`


def test_classes_share_a_name_only_if_they_are_the_same_kind_of_thing():
    same_kind = {"Channel", "Command", "DatabaseSchemaEditor", "DatabaseWrapper", "Function", "Migration", "Session"}
    same_kind |= {"Transport"}
    names = Counter(name for path in sources() for name in re.findall(r"(?m)^class ([A-Z]\w*)", path.read_text()))
    assert {name for name, count in names.items() if count > 1 and not name.endswith("Form")} == same_kind


def test_no_page_or_api_call_writes_an_audit_entry_itself():
    views = [path for path in sources() if path.relative_to(ROOT).parts[1] in ("pages", "api")]
    assert [path.relative_to(ROOT) for path in views if "trail.record(" in path.read_text()] == []
