"""How fast a real `serve` reads workbooks like those that Excel saves."""

import subprocess
import sys

from benchmarks import environments, orders

JOBS = [("orders", 10_000), ("orders", 300_000), ("payroll", 60_000)]  # of 6 and of 23 columns
TURNS = 3


def workbooks(*, peers: bool) -> None:
    """Reading a workbook, in rows a second at the best of three turns, with the peak memory."""
    python, _ = environments.command("xlsxwriter")
    with orders.workshop() as shop:
        for shape, rows in JOBS:
            source = shop.inbox / f"{shape}-{rows}.xlsx"
            subprocess.run([python, environments.PEERS / "saved_workbooks.py", shape, str(rows), source], check=True)
            shop.settle()
            flow = shop.add([orders.STEPS[0] | {"pattern": source.name}])
            steps = [shop.run(flow)["steps"][0] for _ in range(TURNS)]
            if steps[0]["records"] != rows:
                sys.exit(f"Tickwell read {steps[0]['records']:,} rows, and should have read {rows:,}.")
            own = min(float(step["seconds"]) for step in steps)
            line = f"  {shape:<9}{rows:>8,}: {rows / own:>9,.0f}/s {shop.peak_megabytes:>5.0f} MB"
            if peers:
                seconds, peak = min(environments.measure("calamine", source, shop.inbox) for _ in range(TURNS))
                line += f"   python-calamine {rows / seconds:>9,.0f}/s {peak:>5.0f} MB   {seconds / own:.0%} of it"
            print(line, flush=True)
