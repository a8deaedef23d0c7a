"""Saving, paging, searching, importing and looking up in a full table, on a scratch embedded database.

python -m benchmarks.tables [--rows N]
"""

import argparse
import os
from tempfile import TemporaryDirectory

import django

from benchmarks.audit import timed

PATH = "/tables/products"
COLUMNS = [{"name": "Code"}, {"name": "Name"}, {"name": "Price", "type": "number"}, {"name": "From", "type": "date"}]
STEPS = [
    {"id": "all", "type": "read_table", "table": "products"},
    {"id": "named", "type": "map", "from": "all", "fields": {"name": '{{ row.Code | lookup("products", "Name") }}'}},
]


def measure(count: int) -> None:
    from django.conf import settings

    from console.installation import schema
    from console.tables.models import Row
    from tests.support.clients import Api, add_user, signed_in
    from tests.support.engine import Engine
    from tests.support.feeds import Feed

    schema.prepare()
    settings.ALLOWED_HOSTS.append("testserver")
    user = add_user("ada", "ServiceAdministrator")
    api, pages = Api(user), signed_in(user)
    rows = [
        {"Code": f"{n:07}", "Name": f"Product number {n}", "Price": n % 997, "From": f"2027-01-{n % 28 + 1:02}"}
        for n in range(count)
    ]
    table = {"name": "Products", "columns": COLUMNS, "rows": rows}
    workbook: list[bytes] = []

    def save_a_cell() -> int:
        row = Row.objects.filter(until=None).latest("id")
        edits = f'[{{"id": {row.pk}, "cells": {{"2": "Renamed"}}}}]'
        return pages.post(f"{PATH}/save/", {"table": row.table_id, "edits": edits}).status_code

    def export() -> str:
        workbook.append(pages.get(f"{PATH}/export/").getvalue())
        return f"{len(workbook[0]):,} bytes"

    def import_again() -> object:
        return api.client.post(f"/api/v1{PATH}/import", workbook[0], "application/octet-stream").json()["revision"]

    def run() -> object:
        feed = Feed(api, STEPS)
        run_id = feed.submit()
        Engine().work()
        return feed.run(run_id)["status"]

    pages.get("/tables/")
    timed("PUT, new", lambda: len(api.put(PATH, table)["rows"]))
    timed("PUT, one row differs", lambda: api.put(PATH, table | {"rows": rows[1:]})["revision"])
    timed("GET", lambda: len(api.get(PATH)["rows"]))
    timed("first page", lambda: pages.get(f"{PATH}/").status_code)
    timed("search, the last row", lambda: pages.get(f"{PATH}/", {"q": f"number {count - 1}"}).status_code)
    timed("search, every row", lambda: pages.get(f"{PATH}/", {"q": "product"}).status_code)
    timed("save a cell", save_a_cell)
    timed("history", lambda: pages.get(f"{PATH}/history/").status_code)
    timed("search the history", lambda: pages.get(f"{PATH}/changes/", {"q": "renamed"}).status_code)
    timed("export", export)
    timed("import, no change", import_again)
    timed("put back", lambda: api.post(f"{PATH}/revisions/1/restore")["revision"])
    timed("read and look up all", run)
    timed("verify", lambda: api.get("/audit/verify")["detail"])
    print(f"{Row.objects.count():,} versions of rows are stored")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    with TemporaryDirectory() as home:
        os.environ.update(TICKWELL_HOME=home, TICKWELL_DATABASE_URL="", DJANGO_SETTINGS_MODULE="console.settings")
        django.setup()
        measure(parser.parse_args().rows)
