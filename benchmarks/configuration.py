"""How long `tickwell apply` and `tickwell export` take with 1,000 integrations, through a server that is running."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.pages import show_table
from console.common import yamlfiles
from tests.support.installation import POSTGRES, migrated

INTEGRATIONS = 1000
CHAIN = 5


def configuration(*, peers: bool) -> None:
    """Applying and exporting 1,000 integrations, each with four steps, labels and a schedule."""
    rows = {}
    with TemporaryDirectory() as scratch, migrated(Path(scratch, "home")) as site:
        folder = Path(scratch, "files")
        site.environment["TICKWELL_TOKEN"] = site.administrator().client.headers["Authorization"].split()[1]
        site.serve()

        def measure(name: str, *arguments: object) -> None:
            began = time.perf_counter()
            outcome = site.run(*arguments, "--url", site.url).stdout.splitlines()[-1]
            rows[name] = [f"{time.perf_counter() - began:.1f}", outcome.replace(scratch, "")]

        write(folder, edition=1)
        measure("Dry run, all new", "apply", folder, "--dry-run")
        measure("Apply, all new", "apply", folder)
        measure("Apply again", "apply", folder)
        write(folder, edition=2)
        measure("Apply, every version and schedule changed", "apply", folder)
        measure("Export", "export", Path(scratch, "exported"))
    print(f"\nOn {'PostgreSQL' if POSTGRES else 'SQLite'}. TEST_DATABASE_URL chooses PostgreSQL.")
    show_table(["Seconds", "Outcome"], rows)


def write(folder: Path, edition: int, count: int = INTEGRATIONS) -> None:
    files = {
        "calendars/office": {"country": "DE"},
        "connections/erp": {"type": "database", "url": "postgresql://reports@erp.example.com/erp"},
        "connections/outbox": {"type": "folder", "path": "/srv/exchange/outbox"},
        **{f"integrations/FEED_{number}": _integration(number, edition) for number in range(count)},
    }
    for name, document in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.yaml").write_text(yamlfiles.dump(document))


def _integration(number: int, edition: int) -> dict[str, object]:
    fields = {"id": "{{ row.id }}", "name": "{{ row.name | upper }}", "edition": str(edition)}
    rule = {"kind": "ical", "expression": f"FREQ=DAILY;BYHOUR={number % 24};BYMINUTE={(number + edition) % 60}"}
    awaited = [{"integration": f"FEED_{number - 1}"}] if number % CHAIN else []
    return {
        "name": f"Feed {number}",
        "labels": ["Finance", f"Team {number % 20}"],
        "schedule": {"time_zone": "Europe/Berlin", "calendar": "office", "rules": [rule], "wait_for": awaited},
        "steps": [
            {"id": "rows", "type": "sql_query", "connection": "erp", "sql": f"select id, name from table_{number}"},
            {"id": "changed", "type": "only_changed", "from": "rows", "key": ["id"]},
            {"id": "mapped", "type": "map", "from": "changed", "fields": fields},
            {"id": "file", "type": "write_file", "from": "mapped", "connection": "outbox", "path": f"{number}.csv"},
        ],
    }
