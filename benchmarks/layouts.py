"""How fast a real `serve` writes and reads bank files, XML that a schema checks, and workbooks."""

import subprocess
from collections.abc import Iterator
from importlib.resources import files
from typing import Any

from benchmarks import environments, orders

SIZES = (10_000, 1_000_000)
# By job: the peer's script and name, and the most records that it is given. sepaxml holds the whole document.
PEERS = {
    "fixed width, write": ("petl_fixed", "petl", SIZES[-1]),
    "fixed width, read": ("pandas", "pandas", SIZES[-1]),
    "pain.001 with its schema, write": ("sepaxml", "sepaxml", SIZES[0]),
    "workbook of two sheets, write": ("xlsxwriter", "XlsxWriter", SIZES[-1]),
}

IBAN = "DE02120300000000202051"
FIXED = {
    "format": "fixed",
    "columns": [
        {"name": "id", "width": 10, "fill": "0"},
        {"name": "customer", "width": 30},
        {"name": "total", "width": 12, "fill": "0", "decimals": 2},
        {"name": "placed", "width": 10},
    ],
}
TRANSFER = {
    "PmtId": {"EndToEndId": "{{ row.id }}"},
    "Amt": {"InstdAmt": {"@Ccy": "EUR", "#text": "{{ row.total }}"}},
    "Cdtr": {"Nm": "{{ row.customer }}"},
    "CdtrAcct": {"Id": {"IBAN": IBAN}},
}
HEADER = {"MsgId": "1", "CreDtTm": "{{ run.event_time }}", "NbOfTxs": "{{ rows.count }}", "InitgPty": {"Nm": "Acme"}}
PAYMENT = {
    "PmtInfId": "1",
    "PmtMtd": "TRF",
    "ReqdExctnDt": "2027-01-31",
    "Dbtr": {"Nm": "Acme"},
    "DbtrAcct": {"Id": {"IBAN": IBAN}},
    "DbtrAgt": {"FinInstnId": {"BIC": "BYLADEM1001"}},
}


def layouts(*, peers: bool) -> None:
    """Each step alone, in records a second, with the run's peak memory. Peers get their records in a list."""
    for size in SIZES:
        with orders.workshop() as shop:
            orders.write_orders(source := shop.inbox / "orders.csv", size)
            for name, steps in _jobs():
                shop.settle()
                flow = shop.add(steps)
                for _ in range(2 if size == SIZES[0] else 1):  # so that a short one is not charged for its imports
                    timed = shop.run(flow)["steps"][-1]
                rate = timed["records"] / float(timed["seconds"])
                line = f"  {name:<34}{size:>10,}: {rate:>9,.0f}/s {shop.peak_megabytes:>5.0f} MB"
                script, peer, most = PEERS.get(name, ("", "", 0))
                if peers and size <= most:
                    command = [*environments.command(script), source, shop.inbox]
                    seconds, peak = map(float, subprocess.run(command, check=True, capture_output=True).stdout.split())
                    line += f"   {peer:<11}{size / seconds:>9,.0f}/s {peak:>5.0f} MB"
                print(line, flush=True)


def _jobs() -> Iterator[tuple[str, list[dict[str, Any]]]]:
    """The last step of each is the one that is timed."""
    rows = [orders.STEPS[0], orders.STEPS[2] | {"from": "orders"}]
    write = {"id": "out", "type": "write_file", "from": "rows", "connection": "inbox", "if_exists": "replace"}
    trailer = "T{{ rows.count | digits(8) }}"
    yield "fixed width, write", [*rows, write | FIXED | {"path": "out.dat", "last_line": trailer}]
    yield "fixed width, read", [orders.STEPS[0] | FIXED | {"pattern": "out.dat", "skip_last": 1}]

    nested = [*rows, {"id": "transfers", "type": "map", "from": "rows", "fields": TRANSFER}]
    pain = {
        "root": "Document",
        "record": "CstmrCdtTrfInitn/PmtInf/CdtTrfTxInf",
        "namespace": "urn:iso:std:iso:20022:tech:xsd:pain.001.001.03",
        "schema": (files("sepaxml") / "schemas" / "pain.001.001.03.xsd").read_text("utf-8"),
    }
    around = {"envelope": {"CstmrCdtTrfInitn": {"GrpHdr": HEADER, "PmtInf": PAYMENT}}}
    yield "map, three levels deep", nested
    yield "pain.001 with its schema, write", [*nested, write | pain | around | {"from": "transfers", "path": "out.xml"}]
    yield "pain.001 with its schema, read", [orders.STEPS[0] | pain | {"pattern": "out.xml"}]

    halves = [
        {"id": name, "type": "filter", "from": "rows", "where": f"row.id % 2 == {n}"} for n, name in enumerate("ab")
    ]
    sheets = [{"name": name, "from": name} for name in "ab"]
    yield "workbook of two sheets, write", [*rows, *halves, write | {"from": "a", "path": "out.xlsx", "sheets": sheets}]
