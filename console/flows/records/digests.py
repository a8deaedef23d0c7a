"""Digests of records and of their keys. They are stored, so the way in which they are made must not change."""

from collections.abc import Iterable, Sequence
from hashlib import blake2b, blake2s
from itertools import groupby
from types import NoneType

import msgspec

from console.common import exactjson
from console.flows.records.batches import Batch, Column, ColumnBatch
from console.flows.records.values import OF_ONE_FORM, canonical, key_texts, types_in

DIGEST_LENGTH = 32

_ENCODER = msgspec.json.Encoder(decimal_format="number", order="sorted")


def digest(value: object) -> str:
    return _hashed(exactjson.encode_any(value))


def _digests(values: Sequence[object]) -> list[str]:
    """The `digest` of each."""
    try:
        lines = exactjson.encode_lines(values).splitlines()
    except UnicodeEncodeError:
        lines = list(map(exactjson.encode_any, values))
    return list(map(_hashed, lines))


def _hashed(data: bytes) -> str:
    return blake2b(data, digest_size=DIGEST_LENGTH // 2).hexdigest()


def content_digests(batch: Batch) -> list[str]:
    fields = sorted(batch.fields)
    columns = list(map(batch.column, fields))
    types = list(map(types_in, columns))
    records = ColumnBatch(
        {
            field: column if found <= OF_ONE_FORM else list(map(canonical, column))
            for field, column, found in zip(fields, columns, types, strict=True)
        }
    ).records() or [{}] * len(batch)
    if any(NoneType in found for found in types):
        records = [{field: value for field, value in record.items() if value is not None} for record in records]
    return _digests(records)


def as_read(batch: Batch) -> list[str]:
    """Digests of records just as they are spelt, but for the order of their fields. Much quicker than by content."""
    if isinstance(batch, ColumnBatch) and (fields := sorted(batch.fields)):
        return _of_rows(fields, list(zip(*map(batch.columns.__getitem__, fields), strict=True)))
    found: list[str] = []
    for fields, records in groupby(batch.records(), sorted):
        found += _of_rows(fields, [tuple(map(record.get, fields)) for record in records])
    return found


def _of_rows(fields: list[str], rows: list[tuple[object, ...]]) -> list[str]:
    start = blake2s(exactjson.encode_any(fields), digest_size=8).digest()
    lines = exactjson.encode_any(rows, _ENCODER.encode_lines).splitlines()
    return [blake2s(start + line).hexdigest()[:DIGEST_LENGTH] for line in lines]


def key_digests(columns: Iterable[Column]) -> list[str]:
    """Empty for a record whose key is."""
    keys = list(zip(*map(key_texts, columns), strict=True))
    return [each if any(key) else "" for key, each in zip(keys, _digests(keys), strict=True)]
