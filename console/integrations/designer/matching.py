"""Which field fills a column, going by their names."""

import re
from collections import Counter
from collections.abc import Collection

from console.common.wording import words_in
from console.integrations.designer.field_refs import Path


class NameMatcher:
    def __init__(self, fields: Collection[Path]) -> None:
        self._fields = fields
        nested_first = sorted(fields, key=len, reverse=True)
        self._by_name = _without_units(nested_first) | {_plain(path[-1]): path for path in nested_first}
        self._by_name |= {_plain("".join(path)): path for path in nested_first}

    def source_for(self, name: str) -> Path | None:
        return (name,) if (name,) in self._fields else self._by_name.get(_plain(name))


def _plain(name: str) -> str:
    """One spelling for supplier_id, SupplierId and “Supplier ID”."""
    return "".join(words_in(name.casefold())) or name


def _without_units(paths: list[Path]) -> dict[str, Path]:
    """“Amount (EUR)” matches amount, unless there is an “Amount (USD)” too."""
    names = {path: _plain(re.sub(r"\(.*\)", "", path[-1]).strip()) for path in paths}
    counts = Counter(names.values())
    return {name: path for path, name in names.items() if name and counts[name] == 1}
