import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(name, language):
    return re.findall(rf"(?ms)^ *```{language}\n(.*?)^ *```", (ROOT / "docs" / name).read_text())
