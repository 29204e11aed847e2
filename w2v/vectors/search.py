"""Exact search by cosine."""

import copy
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np

from w2v.arrays import Array, row_blocks
from w2v.placement import CARD_CELLS, largest, placed
from w2v.resources import thread_map, usable_cores

QUERIES_IN_A_TILE = 256
TILE_CELLS = 1 << 22

_all_cores = threading.Lock()  # the number of BLAS's threads belongs to the whole process


def _norms(vectors: Array) -> Array:
    return np.maximum(np.sqrt(np.einsum("...i,...i->...", vectors, vectors)), np.float32(1e-30))


def unit_rows(vectors: Array) -> Array:
    return vectors / _norms(vectors)[..., None]


class Index:
    """A matrix, on the host or on a card, ready to be searched."""

    def __init__(self, vectors: Array, card: str | None = None) -> None:
        self.card, self.vectors = card, placed(vectors, card)
        self.scales = placed(1 / _norms(vectors), card)

    def within(self, rows: slice | Array) -> Self:
        """An index of only these rows."""
        part = copy.copy(self)
        part.vectors, part.scales = self.vectors[rows], self.scales[rows]
        return part

    def search(self, queries: Array, k: int) -> tuple[Array, Array]:
        """[queries, k]: the nearest rows and their cosines, nearest first, in bounded memory."""
        blocks = list(row_blocks(len(queries), 1, QUERIES_IN_A_TILE)) or [slice(0)]
        with _mapper(len(blocks), self.card) as map_blocks:
            found = map_blocks(lambda block: self._search_block(queries[block], k), blocks)
            rows, cosines = zip(*found, strict=True)
        return np.concatenate(rows), np.concatenate(cosines)

    def _search_block(self, queries: Array, k: int) -> tuple[Array, Array]:
        """Takes the best of each tile of cosines while it is in the cache, and then their best."""
        units = placed(unit_rows(queries).astype(np.float32, copy=False), self.card)
        cells, rows, best = CARD_CELLS if self.card else TILE_CELLS, list[Array](), list[Array]()
        for tile in row_blocks(len(self.scales), len(queries), max(cells, 8 * k * len(queries))):
            cosines = units @ self.vectors[tile].T
            cosines *= self.scales[tile]
            places, values = largest(cosines, k)
            rows.append(places + tile.start)
            best.append(values)
        if len(rows) == 1:
            return rows[0], best[0]
        places, values = largest(np.hstack(best), k)
        return np.take_along_axis(np.hstack(rows), places, 1), values


@contextmanager
def _mapper(blocks: int, card: str | None) -> Iterator[Callable[..., Iterator[Any]]]:
    """Many blocks get a core each, since BLAS would share out only their products."""
    if card or blocks == 1:
        yield map
        return
    from threadpoolctl import threadpool_limits

    with _all_cores, threadpool_limits(1, "blas"), thread_map(usable_cores()) as map_blocks:
        yield map_blocks
