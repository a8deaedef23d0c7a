"""A record on each line, as in `id=1 name=Ada`."""

from console.flows.fields import Kind, setting
from console.flows.formats.base import Format, FormatOptions
from console.flows.formats.text import TextReadOptions, TextWriteOptions, blocks, encoded
from console.flows.records.batches import Objects, Origins


class PairOptions(FormatOptions):
    pair_sign: str = setting(Kind.TEXT, "Sign in a pair", "It stands between name and value.", default="=")


class PairsReadOptions(PairOptions, TextReadOptions):
    pass


class PairsWriteOptions(PairOptions, TextWriteOptions):
    pass


def read(file, options):
    lines = "".join(blocks(file, options.encoding)).splitlines()
    records = [dict(pair.split(options.pair_sign) for pair in line.split()) for line in lines]
    yield Objects(records, Origins(lines=range(1, len(lines) + 1)))


def write(batches, fields, options):
    def line(record):
        return " ".join(f"{name}{options.pair_sign}{value}" for name, value in record.items()) + options.newline

    return encoded((line(record) for batch in batches for record in batch.records()), options.encoding)


FORMAT = Format(
    name="pairs",
    label="Name and value pairs",
    media_type="text/x-pairs",
    read=read,
    read_options=PairsReadOptions,
    write=write,
    write_options=PairsWriteOptions,
)
