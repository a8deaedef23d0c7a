"""Polars, lazily, with exact decimals. Those and dates reach SQLite as text, which is the quickest exact way."""

import polars as pl
from order import SOURCE, timed
from upserting import SHAPE, upsert

MONEY, col = pl.Decimal(12, 2), pl.col


def numbers() -> pl.LazyFrame:
    kept = pl.scan_csv(SOURCE, schema_overrides={"price": MONEY}).filter(col("quantity") > 0)
    return kept.select("id", "account", "quantity", total=(col("price") * col("quantity")).cast(pl.String))


def text() -> pl.LazyFrame:
    kept = pl.scan_csv(SOURCE, infer_schema=False).filter(col("status") == "active")
    return kept.select(
        "code",
        col("name").str.strip_chars(),
        "company",
        col("email").str.to_lowercase(),
        "phone",
        pl.format("{}, {} {}", "street", "postcode", "city"),
        col("country").str.to_uppercase(),
        col("note").fill_null(""),
    )


def dates() -> pl.LazyFrame:
    types = {"paid": pl.Date, "net": MONEY, "tax": MONEY}
    kept = pl.scan_csv(SOURCE, schema_overrides=types).filter(col("status") != "void")
    issued, gross = col("issued").str.to_date("%d/%m/%Y"), col("net") + col("tax").fill_null(0)
    return kept.select("id", *(each.cast(pl.String) for each in [issued, col("paid"), col("tax"), gross]))


with timed():
    upsert({"numbers": numbers, "text": text, "dates": dates}[SHAPE]().collect().iter_rows(buffer_size=5000))
