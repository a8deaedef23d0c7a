import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
CHAPTERS = sorted(set(DOCS.rglob("*.md")) - {DOCS / "README.md"})
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", DOCS / "README.md", *CHAPTERS]


def blocks(name, language, folder="reference"):
    return re.findall(rf"(?ms)^ *```{language}\n(.*?)^ *```", (DOCS / folder / name).read_text())
