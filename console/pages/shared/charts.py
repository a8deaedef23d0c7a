"""Column charts, laid out here in hundredths and drawn by `components/chart.html`."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

THINNEST = 1.5  # so that one failure among thousands still shows


class ChartColumn(NamedTuple):
    title: str
    parts: Sequence[tuple[str, float]]  # from the bottom up: a tone, and an amount
    url: str = ""


class Block(NamedTuple):
    tone: str
    y: str
    height: str


class Placed(NamedTuple):
    column: ChartColumn
    x: str
    blocks: list[Block]


class Chart(NamedTuple):
    columns: list[Placed]
    width: str  # of a column
    top: str  # the amount at the top line

    @property
    def is_blank(self) -> bool:
        return not any(placed.blocks for placed in self.columns)


def chart(columns: Sequence[ChartColumn], label: Callable[[float], str], *, least_columns: int = 1) -> Chart:
    most = max((sum(amount for _, amount in column.parts) for column in columns), default=0) or 1
    pitch = 100 / max(len(columns), least_columns)
    placed = []
    for position, column in enumerate(columns):
        heights = [(tone, max(amount / most * 100, THINNEST)) for tone, amount in column.parts if amount]
        squeeze, y, blocks = min(1, 100 / (sum(height for _, height in heights) or 1)), 100.0, []
        for tone, height in heights:
            y -= height * squeeze
            blocks.append(Block(tone, f"{y:.2f}", f"{height * squeeze:.2f}"))
        placed.append(Placed(column, f"{(position + 0.14) * pitch:.2f}", blocks))
    return Chart(placed, f"{pitch * 0.72:.2f}", label(most))
