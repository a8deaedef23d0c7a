"""Each peer's own environment."""

import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).parents[1] / ".benchmarks"
PEERS = Path(__file__).parent / "peers"
POSTGRES = "psycopg[binary]==3.3.11"

REQUIREMENTS = {
    "beat": [
        "django-celery-beat==2.9.0",
        "django-celery-results==2.6.0",
        "celery[redis]==5.7.0",
        "django==5.2.20",
        POSTGRES,
    ],
    "dlt": ["dlt[postgres]==1.31.0", "connectorx==0.4.6", "pyarrow==27.0.0"],
    "polars": ["polars==2.2.0"],
    "duckdb": ["duckdb==2.0.1"],
    "petl": ["petl==1.8.2"],
    "petl_fields": ["petl==1.8.2"],
    "petl_fixed": ["petl==1.8.2"],
    "pandas": ["pandas==3.1.2"],
    "calamine": ["python-calamine==0.12.0"],
    "sepaxml": ["sepaxml==2.7.0"],
    "xlsxwriter": ["xlsxwriter==3.3.8"],
    "inserts": [],
    "copy": [],
    "dbos": ["dbos==3.9.0"],
    "apscheduler": ["apscheduler==3.11.4", "sqlalchemy==2.1.10", POSTGRES],
}
left_out: set[str] = set()


def command(peer: str) -> list[str]:
    """What runs the peer's script. The peer is installed the first time."""
    if not REQUIREMENTS[peer]:
        return [sys.executable, str(PEERS / f"with_{peer}.py")]
    python, stamp, wanted = ROOT / peer / "bin" / "python", ROOT / peer / "installed", " ".join(REQUIREMENTS[peer])
    if not (stamp.exists() and stamp.read_text() == wanted):
        venv.create(ROOT / peer, clear=True, with_pip=True)
        subprocess.run(
            [python, "-m", "pip", "install", "--quiet", *REQUIREMENTS[peer]], check=True, capture_output=True
        )
        stamp.write_text(wanted)
    return [str(python), str(PEERS / f"with_{peer}.py")]


def measure(peer: str, *arguments: object) -> tuple[float, float]:
    """The seconds and the peak megabytes that a peer's script prints."""
    printed = subprocess.run([*command(peer), *map(str, arguments)], check=True, stdout=subprocess.PIPE).stdout
    seconds, megabytes = map(float, printed.split())
    return seconds, megabytes
