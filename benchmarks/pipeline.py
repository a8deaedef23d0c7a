"""Whole jobs on a real `serve`, beside the same jobs by peers. Every contender must leave the same rows."""

import sqlite3
import sys
from collections.abc import Callable
from contextlib import closing
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import environments, orders
from benchmarks.shapes import NUMBERS, SHAPES, Shape
from tests.support.databases import Scratch, scratch_database

ROWS = 300_000
TURNS = 2
FILE_PEERS = {
    "petl_fields": "petl, by field",
    "petl": "petl, by row",
    "polars": "Polars",
    "duckdb": "DuckDB",
    "inserts": "The inserts alone",
}
DATABASE_PEERS = {"dlt": "dlt", "copy": "COPY and merge"}

SOURCE = f"""
    create table source as
    select n as id, 'Customer ' || n * 7919::bigint % 100003 || ', Ltd' as customer,
        (n % 9973 + n % 97 / 100.0)::numeric(10, 2) as price, n % 9 + 1 as quantity,
        date '2020-01-01' + n % 2500 as placed, timestamptz '2027-01-01Z' + n * interval '1 second' as changed
    from generate_series(1, {ROWS}) n
"""
TARGET = """
    create table target (
        id bigint primary key, customer varchar(60), total numeric(14, 2), placed date, changed timestamptz
    )
"""
HALF_THERE = f"insert into target select n, 'Old', 0, null, null from generate_series(2, {ROWS}, 2) n"
DIGEST = "select md5(string_agg((id, customer, total, placed, changed)::text, '' order by id)) from target"
FIELDS = {
    "id": "{{ row.id }}",
    "customer": "{{ row.customer | upper }}",
    "total": "{{ row.price * row.quantity }}",
    "placed": "{{ row.placed }}",
    "changed": "{{ row.changed }}",
}
COPY_STEPS = [
    {"id": "read", "type": "sql_query", "connection": "source", "sql": "select * from source"},
    {"id": "mapped", "type": "map", "from": "read", "fields": FIELDS},
    {"id": "written", "type": "sql_write", "from": "mapped", "connection": "target", "table": "target", "key": ["id"]},
]


class Turn(NamedTuple):
    seconds: float
    megabytes: float
    digest: str  # of the rows that it left


def pipeline(*, peers: bool) -> None:
    """CSV, filter, map, SQLite upsert: rows a second, in the better of two turns, and peak memory."""
    names = {"": "Tickwell", **(FILE_PEERS if peers else {})}
    for shape in SHAPES:
        with orders.workshop() as shop:  # a new one, since a child that is reused keeps its peak
            shape.write(source := shop.inbox / f"{shape.name}.csv", ROWS)
            shop.settle()
            _compare(shape.name, {name: partial(_file_turn, shop, shape, peer) for peer, name in names.items()})
            if shape is NUMBERS:
                shape.write(source, 10 * ROWS)
                shop.settle()
                print(_line(shape.name, "Tickwell", 10 * ROWS, _file_turn(shop, shape, "")), flush=True)


def postgres(*, peers: bool) -> None:
    """PostgreSQL, map, upsert into a PostgreSQL table that has half of the keys: rows a second, and peak memory."""
    with orders.workshop() as shop, scratch_database("postgresql", shop.inbox) as source:
        source(SOURCE)
        source("vacuum analyze")
        shop.api.put("/connections/source", source.document())
        names = {"": "Tickwell", **(DATABASE_PEERS if peers else {})}
        _compare("orders", {name: partial(_database_turn, shop, source, peer) for peer, name in names.items()})


def _compare(job: str, contenders: dict[str, Callable[[], Turn]]) -> None:
    """They take turns, so that a busy moment does not fall on one alone."""
    rounds = [{name: take() for name, take in contenders.items()} for _ in range(TURNS)]
    ours = min(turns["Tickwell"] for turns in rounds)
    for name in contenders:
        if any(turns[name].digest != ours.digest for turns in rounds):
            sys.exit(f"{name} and Tickwell left different rows for “{job}”.")
        best = min(turns[name] for turns in rounds)
        ratio = "" if best is ours else f"   Tickwell is {best.seconds / ours.seconds:.2f} times as fast"
        print(_line(job, name, ROWS, best) + ratio, flush=True)


def _line(job: str, name: str, rows: int, turn: Turn) -> str:
    return f"  {job:<9}{name:<18}{rows:>10,} rows {rows / turn.seconds:>10,.0f}/s {turn.megabytes:>5.0f} MB"


def _file_turn(shop: orders.Workshop, shape: Shape, peer: str) -> Turn:
    with scratch_database("sqlite", shop.inbox) as target:
        target(shape.table)
        path = Path(target.engine.url.database)
        if peer:
            measured = environments.measure(peer, shop.inbox / f"{shape.name}.csv", path)
        else:
            measured = _by_tickwell(shop, shape.steps(), target)
        digest = sha256()
        with closing(sqlite3.connect(path)) as database:
            rows = database.execute("select * from target order by 1")
            while some := rows.fetchmany(10_000):
                digest.update(repr(some).encode())
        path.unlink()
        return Turn(*measured, digest.hexdigest())


def _database_turn(shop: orders.Workshop, source: Scratch, peer: str) -> Turn:
    with scratch_database("postgresql", shop.inbox) as target:
        for sql in [TARGET, HALF_THERE, "vacuum analyze target", "checkpoint"]:
            target(sql)
        measured = (
            environments.measure(peer, source.url, target.url) if peer else _by_tickwell(shop, COPY_STEPS, target)
        )
        return Turn(*measured, target(DIGEST)[0][0])


def _by_tickwell(shop: orders.Workshop, steps: list[dict[str, Any]], target: Scratch) -> tuple[float, float]:
    shop.api.put("/connections/target", target.document())
    return orders.seconds_of(shop.run(shop.add(steps))), shop.peak_megabytes
