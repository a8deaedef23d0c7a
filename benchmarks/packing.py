"""How fast a real `serve` packs, encrypts, sends and opens files."""

import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks import orders
from tests.support.gnupg import GnuPG
from tests.support.smtp import MailServer
from tests.support.web import Answer, WebServer

SIZES = (10_000, 1_000_000)


def packing(*, peers: bool) -> None:
    """Each step alone, in records a second, with the runs' peak memory so far. GnuPG is given the finished file."""
    if not shutil.which("gpg"):
        return print("  GnuPG is not installed.")
    with TemporaryDirectory(ignore_cleanup_errors=True) as home:
        try:
            gpg = GnuPG(home)
            for size in SIZES:
                _measure(gpg, size, peers=peers)
        finally:
            subprocess.run(["gpgconf", "--homedir", home, "--kill", "all"], check=False)
    return None


def _measure(gpg: GnuPG, size: int, *, peers: bool) -> None:
    with orders.workshop() as shop, WebServer() as server, MailServer(password="") as mail:
        orders.write_orders(source := shop.inbox / "orders.csv", size)
        Path(shop.inbox, "theirs.csv.pgp").write_bytes(gpg.send(source.read_bytes()))
        server.on("POST /", {"ok": True})
        server.on("GET /", Answer(source.read_bytes()))
        shop.api.put("/connections/bank", gpg.document())
        shop.api.put("/connections/web", {"type": "http", "base_url": server.url})
        shop.api.put("/connections/mail", mail.connection)
        for name, steps in _jobs():
            shop.settle()
            flow = shop.add(steps)
            for _ in range(2 if size == SIZES[0] else 1):  # so that a short one is not charged for its imports
                seconds = float(shop.run(flow)["steps"][-1]["seconds"])
            server.requests.clear()
            mail.envelopes.clear()
            print(f"  {name:<34}{size:>10,}: {size / seconds:>11,.0f}/s {shop.peak_megabytes:>5.0f} MB", flush=True)
        if peers:
            began = time.perf_counter()
            gpg.send(source.read_bytes())
            print(f"  {'GnuPG, sign and encrypt':<34}{size:>10,}: {size / (time.perf_counter() - began):>11,.0f}/s")


def _jobs() -> Iterator[tuple[str, list[dict[str, Any]]]]:
    """The last step of each is the one that is timed."""
    read, store = orders.STEPS[0], {"connection": "inbox", "if_exists": "replace"}
    write = {"id": "file", "type": "write_file", "from": "orders", "path": "out.csv"}
    pack = {"id": "archive", "type": "pack", "files": ["file"], "path": "out.zip"}
    web = {"id": "call", "type": "http", "connection": "web"}
    post = web | {"method": "POST", "safe_to_repeat": True}
    yield "write .csv.gz", [read, write | store | {"path": "out.csv.gz"}]
    yield "read .csv.gz", [read | {"pattern": "out.csv.gz"}]
    yield "pack", [read, write, pack | store]
    yield "read .zip", [read | {"pattern": "out.zip"}]
    yield "write .csv.pgp", [read, write | store | {"path": "out.csv.pgp", "pgp": "bank"}]
    yield "read .csv.pgp", [read | {"pattern": "theirs.csv.pgp", "pgp": "bank"}]
    yield "send in base64", [read, write, post | {"body": {"content": "{{ file.file | base64 }}"}}]
    yield "send as multipart", [read, write, post | {"multipart": {"file": "{{ file.file }}"}}]
    yield "download", [web | {"download": True}]
    content = {"id": "rows", "type": "read_files", "content": "{{ call.file }}", "format": "csv"}
    saved = store | {"content": "{{ call.file }}", "path": "saved.csv"}
    yield "read content", [web | {"download": True}, content]
    yield "save a download", [web | {"download": True}, {"id": "save", "type": "save_file", **saved}]
    email = {"id": "email", "type": "notify", "connection": "mail", "to": "ops@example.com", "text": "Orders"}
    yield "email with a table", [read, email | {"table": "orders"}]
    yield "email with a .csv.zip", [read, email | {"attach": [{"from": "orders", "name": "orders.csv.zip"}]}]
    shape = {"id": "rows", "type": "map", "from": "orders"}
    yield "regex_find", [read, shape | {"fields": {"number": "{{ row.customer | regex_find('[0-9]+') }}"}}]
    yield "sha256", [read, shape | {"fields": {"hash": "{{ row.customer | sha256 }}"}}]
