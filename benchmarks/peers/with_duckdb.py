"""DuckDB, with exact decimals. Those and dates reach SQLite as text, which is the quickest exact way."""

from itertools import chain

import duckdb
from order import SOURCE, timed
from upserting import SHAPE, upsert

QUERIES = {
    "numbers": """
        select id, account, quantity, (price * quantity)::text
        from read_csv(?, types = {price: 'decimal(12, 2)'}) where quantity > 0
    """,
    "text": """
        select code, trim(name), company, lower(email), phone, street || ', ' || postcode || ' ' || city,
            upper(country), coalesce(note, '')
        from read_csv(?, all_varchar = true) where status = 'active'
    """,
    "dates": """
        select id, strptime(issued, '%d/%m/%Y')::date::text, paid::text, tax::text, (net + coalesce(tax, 0))::text
        from read_csv(
            ?, dateformat = '%Y-%m-%d', types = {issued: 'text', net: 'decimal(12, 2)', tax: 'decimal(12, 2)'}
        ) where status != 'void'
    """,
}

connection = duckdb.connect()
with timed():
    result = connection.execute(QUERIES[SHAPE], [SOURCE])
    upsert(chain.from_iterable(iter(lambda: result.fetchmany(5000), [])))
