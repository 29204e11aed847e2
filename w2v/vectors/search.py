"""Exact search by cosine."""

from functools import partial
from typing import Self

import numpy as np

from w2v.arrays import LARGE_BLOCK_CELLS, Array, row_blocks
from w2v.placement import CARD_CELLS, Placed, functions, largest, map_blocks, on_host, placed

QUERIES_IN_A_TILE = 512
TILE_CELLS = 1 << 19

Found = tuple[Array, Array, Array]  # queries, rows and cosines


def norms(vectors: Array) -> Array:
    return np.maximum(np.sqrt(np.einsum("...i,...i->...", vectors, vectors)), np.float32(1e-30))


def unit_rows(vectors: Array) -> Array:
    return vectors / norms(vectors)[..., None]


class Index:
    """A matrix, on the host or on a card, ready to be searched."""

    def __init__(self, vectors: Array, card: str | None = None) -> None:
        self.card, self.vectors = card, placed(vectors, card)
        blocks = [vectors[b] for b in row_blocks(len(vectors), vectors.shape[1], LARGE_BLOCK_CELLS)]
        self.scales = placed(1 / np.concatenate(map_blocks(norms, blocks or [vectors])), card)

    def within(self, rows: slice | Array) -> Self:
        """An index of only these rows."""
        part = object.__new__(type(self))
        part.card, part.vectors, part.scales = self.card, self.vectors[rows], self.scales[rows]
        return part

    def search(self, queries: Array, k: int) -> tuple[Array, Array]:
        """[queries, k]: the nearest rows and their cosines, nearest first, in bounded memory."""
        if len(queries) <= QUERIES_IN_A_TILE:
            return self._search_block(queries, k)
        blocks = [queries[block] for block in row_blocks(len(queries), 1, QUERIES_IN_A_TILE)]
        found = map_blocks(partial(self._search_block, k=k), blocks, self.card)
        rows, cosines = zip(*found, strict=True)
        return np.concatenate(rows), np.concatenate(cosines)

    def _search_block(self, queries: Array, k: int) -> tuple[Array, Array]:
        """Goes through tiles of cosines that fit in a cache. After the first, few beat the best."""
        units = placed(unit_rows(queries).astype(np.float32, copy=False), self.card)
        width = max((CARD_CELLS if self.card else TILE_CELLS) // max(1, len(queries)), 4 * k)
        rows, best = largest(self._cosines(units, slice(width)), k)
        found, waiting = list[Found](), 0
        for start in range(width, len(self.scales), width):
            cosines = self._cosines(units, slice(start, start + width))
            better = (cosines > placed(best[:, -1:], self.card)).reshape(-1)
            cells = functions(better).argwhere(better)[:, 0]
            query, place = np.divmod(on_host(cells), cosines.shape[1])
            found.append((query, start + place, on_host(cosines.reshape(-1)[cells])))
            if (waiting := waiting + len(cells)) > best.size:
                rows, best = _merged(rows, best, found)
                found, waiting = [], 0
        return _merged(rows, best, found) if waiting else (rows, best)

    def _cosines(self, units: Placed, tile: slice) -> Placed:
        """Scales whichever is smaller: the vectors, or their products."""
        if len(units) > units.shape[1]:
            return units @ (self.vectors[tile] * self.scales[tile, None]).T
        cosines = units @ self.vectors[tile].T
        cosines *= self.scales[tile]
        return cosines


def _merged(rows: Array, best: Array, found: list[Found]) -> tuple[Array, Array]:
    """Each query's best, of those that it had and those that were found since."""
    count, k = rows.shape
    had = np.repeat(np.arange(count), k), rows.ravel(), best.ravel()
    queries, rows, cosines = map(np.concatenate, zip(had, *found, strict=True))
    order = np.argsort(4.0 * queries - cosines)  # by query, and then the nearest first
    sizes = np.bincount(queries)
    chosen = order[(np.cumsum(sizes) - sizes)[:, None] + np.arange(k)]
    return rows[chosen], cosines[chosen]
