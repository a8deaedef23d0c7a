import ast
from pathlib import Path

ROOT = Path(__file__).parents[2]
MANAGER_METHODS = {"create", "bulk_create", "get_or_create", "update_or_create"}


def creates_a_run(node):
    if not isinstance(node, ast.Call):
        return False
    *path, name = ast.unparse(node.func).split(".")
    if name == "Run":  # with a key, it only carries an update of a run that exists
        return all(keyword.arg != "pk" for keyword in node.keywords)
    return name in MANAGER_METHODS and bool({"Run", "runs", "children"}.intersection(path))


def test_only_one_file_creates_runs():
    sources = [path for package in ("console", "runs", "schedules") for path in (ROOT / package).rglob("*.py")]
    texts = {path: text for path in sources if "run" in (text := path.read_text()).lower()}
    creators = [path for path, text in texts.items() if any(map(creates_a_run, ast.walk(ast.parse(text))))]
    assert creators == [ROOT / "runs/lifecycle/creation.py"]
