"""What the checks need to know of expressions and formulas, which is gathered as they are compiled."""

from dataclasses import dataclass, field

from console.flows.expressions import watermarks
from console.flows.tables.uses import TableUse

Path = tuple[str, ...]


@dataclass(slots=True)
class Notes:
    """What is learnt about expressions in compiling them."""

    uses: list[Path] = field(default_factory=list)  # the names, to be checked against what is in scope
    optional: set[Path] = field(default_factory=set)  # those of them that may well be missing
    attributes: list[Path] = field(default_factory=list)  # fields that a filter takes from each item of a list
    measured: list[Path] = field(default_factory=list)  # the names whose length is taken
    decimal_commas: list[Path] = field(default_factory=list)  # the names that are read with one
    texts: list[Path] = field(default_factory=list)  # the names that are said to be text
    faults: list[str] = field(default_factory=list)  # what can't be saved, though a stored version still compiles
    clocks: list[watermarks.Clock] = field(default_factory=list)
    tables: list[TableUse] = field(default_factory=list)
