"""Approximate search with FAISS, for when exact search of a large vocabulary would take long."""

from typing import Any

import numpy as np

from w2v.arrays import Array, row_blocks
from w2v.errors import UserError
from w2v.vectors.search import Index, unit_rows

WANTED_RECALL = 0.95
MOST_CLUSTERS = 1 / 8  # to search; beyond this share, exact search is the faster
SAMPLE = 1000  # of the queries: half choose how far to search, and half measure the recall


def search_approximately(vectors: Array, queries: Array, k: int) -> tuple[Array, Array, float]:
    """As `Index.search`, with the share of the true neighbours that it finds, beside the first.

    The vectors are clustered, and only the clusters nearest to a query are searched.
    """
    try:
        import faiss
    except ImportError:
        raise UserError("Approximate search needs FAISS: `pip install faiss-cpu`.") from None
    random, (words, dim) = np.random.default_rng(0), vectors.shape
    clusters, k = max(1, min(int(2 * np.sqrt(words)), words // 40)), min(k, words)
    index: Any = faiss.index_factory(dim, f"IVF{clusters},Flat", faiss.METRIC_INNER_PRODUCT)
    index.cp.min_points_per_centroid = 1
    index.train(unit_rows(vectors[random.permutation(words)[: 40 * clusters]]))
    for block in row_blocks(words, dim):
        index.add(unit_rows(vectors[block]))
    exact, sample = Index(vectors), random.permutation(len(queries))[:SAMPLE]
    truth = exact.search(queries[sample], k)[0][:, 1:]  # the first is the query's own word

    def recall(rows: Array, wanted: Array) -> float:
        return float((rows[:, :, None] == wanted[:, None]).any(axis=1).mean()) if wanted.size else 1

    choosing = unit_rows(queries[sample[::2]])
    while recall(index.search(choosing, k)[1], truth[::2]) < WANTED_RECALL:
        index.nprobe += 1 + index.nprobe // 3
        if index.nprobe > MOST_CLUSTERS * clusters:
            return *exact.search(queries, k), 1.0
    found = [index.search(unit_rows(queries[b]), k) for b in row_blocks(len(queries), dim)]
    cosines, rows = map(np.concatenate, zip(*found, strict=True))
    if (short := rows[:, -1] < 0).any():  # their clusters had fewer than k
        rows[short], cosines[short] = exact.search(queries[short], k)
    return rows, cosines, recall(rows[sample[1::2]], truth[1::2])
