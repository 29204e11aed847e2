"""Array types shared by all modules, and a way through large arrays in bounded memory."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

CACHED_CELLS = 1 << 16
BLOCK_CELLS = 1 << 22
LARGE_BLOCK_CELLS = 1 << 24  # worth a thread even for one pass
CACHE_LINE_FLOATS = 16


def row_blocks(rows: int, cells_per_row: int, cells: int = BLOCK_CELLS) -> Iterator[slice]:
    """Consecutive slices over `rows` rows, each of about `cells` cells."""
    step = max(1, cells // max(1, cells_per_row))
    for start in range(0, rows, step):
        yield slice(start, min(start + step, rows))


def aligned_rows(rows: int, columns: int, multiple: int) -> Array:
    """Zeros that start on a cache line, each row followed by padding up to a multiple."""
    width = -(-columns // multiple) * multiple
    memory = np.zeros(rows * width + CACHE_LINE_FLOATS, np.float32)
    start = -memory.ctypes.data // 4 % CACHE_LINE_FLOATS
    return memory[start : start + rows * width].reshape(rows, width)[:, :columns]


def with_room(array: Array, length: int) -> Array:
    """Itself, or a copy with zeros after it. Those take no memory until they are written."""
    if len(array) >= length:
        return array
    larger = np.zeros(2 * length, array.dtype)
    larger[: len(array)] = array
    return larger
