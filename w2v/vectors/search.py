"""Exact search by cosine."""

import numpy as np

from w2v.arrays import Array, row_blocks
from w2v.placement import largest, placed


def unit_rows(vectors: Array) -> Array:
    norms = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))[..., None]
    return vectors / np.maximum(norms, np.float32(1e-30))


class Index:
    """A matrix, on the host or on a card, ready to be searched."""

    def __init__(self, vectors: Array, card: str | None) -> None:
        norms = np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)), 1e-30)
        self.card, self.vectors, self.norms = card, placed(vectors, card), placed(norms, card)

    def search(self, queries: Array, k: int) -> tuple[Array, Array]:
        """[queries, k]: the nearest rows and their cosines, nearest first, in bounded memory."""
        found, units = [], unit_rows(queries).astype(np.float32)
        for block in row_blocks(len(queries), len(self.norms)):
            cosines = placed(units[block], self.card) @ self.vectors.T / self.norms
            found.append(largest(cosines, k))
        rows, cosines = zip(*found, strict=True)
        return np.concatenate(rows), np.concatenate(cosines)
