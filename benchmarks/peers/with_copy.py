"""The ceiling: the source's server does the map, and its binary COPY goes unread into a table that is then merged."""

import psycopg
from order import SOURCE, TARGET, timed

OUT = """
    copy (select id::bigint, upper(customer), price * quantity, placed, changed from source) to stdout (format binary)
"""
MERGE = """
    insert into target select * from staged on conflict (id) do update
    set customer = excluded.customer, total = excluded.total, placed = excluded.placed, changed = excluded.changed
"""
BLOCK = 1 << 16

with timed(), psycopg.connect(SOURCE) as source, psycopg.connect(TARGET) as target:
    target.execute("create temporary table staged (like target)")
    with source.cursor().copy(OUT) as rows, target.cursor().copy("copy staged from stdin (format binary)") as staged:
        block = bytearray()
        for row in rows:
            block += row
            if len(block) > BLOCK:
                staged.write(block)
                block = bytearray()
        staged.write(block)
    target.execute(MERGE)
