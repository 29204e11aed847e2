"""Array types shared by all modules, and a way through large arrays in bounded memory."""

from collections.abc import Iterator
from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

BLOCK_CELLS = 1 << 22


def row_blocks(rows: int, cells_per_row: int, cells: int = BLOCK_CELLS) -> Iterator[slice]:
    """Consecutive slices over `rows` rows, each of about `cells` cells."""
    step = max(1, cells // max(1, cells_per_row))
    for start in range(0, rows, step):
        yield slice(start, min(start + step, rows))
