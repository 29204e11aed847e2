"""A corpus on disk is one file of int32 ids, with a break after each line."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from w2v.arrays import Array

BREAK = -1
BLOCK = 1 << 20
SEGMENT = 1000  # a longer line is held out, or not, in pieces of this many tokens


def map_ids(path: Path) -> Array:
    if path.stat().st_size == 0:  # an empty file cannot be mapped
        return np.zeros(0, np.int32)
    return np.asarray(np.memmap(path, np.int32, mode="r"))


def translate(ids: Array, table: Array) -> Array:
    """Look each id up in `table`; breaks stay breaks."""
    return np.append(table, np.array(BREAK, table.dtype))[ids]


def ragged_positions(lengths: Array) -> Array:
    """[2, 3] gives [0, 1, 0, 1, 2]."""
    return np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)


def segment_blocks(ids: Array) -> Iterator[tuple[Array, Array]]:
    """Blocks of whole segments, and their lengths. A line's break counts to its last segment."""
    at = 0
    while at < len(ids):
        block = ids[at : at + BLOCK]
        line_starts = np.append(0, np.flatnonzero(block[:-1] == BREAK) + 1)
        pieces = -(-np.diff(line_starts, append=len(block)) // SEGMENT)
        starts = np.repeat(line_starts, pieces) + SEGMENT * ragged_positions(pieces)
        if at + len(block) < len(ids):  # the last segment may go on
            block, starts = block[: starts[-1]], starts[:-1]
        yield block, np.diff(starts, append=len(block))
        at += len(block)
