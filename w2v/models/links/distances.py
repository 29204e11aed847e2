"""L1 distances on the CPU. Those of SciPy and torch take many times as long."""

from functools import partial

import numpy as np

from w2v.arrays import Array, row_blocks
from w2v.compiling import jit_cached
from w2v.resources import thread_map

NEGLIGIBLE = 1e-5  # after a softmax, most of a gradient's cells are
TERMS_A_THREAD = 1 << 24  # with less work, threads mostly wait for each other

compiled = partial(jit_cached, fastmath={"reassoc", "nsz"}, nogil=True)


def useful_threads(terms: int, most: int) -> int:
    return max(1, min(most, terms // TERMS_A_THREAD))


def l1_distances(points: Array, entities: Array, threads: int) -> Array:
    """[points, entities]"""
    threads = useful_threads(len(points) * entities.size, threads)
    blocks = row_blocks(len(points), threads, len(points) + threads)
    with thread_map(threads) as map_threads:
        return np.concatenate(list(map_threads(lambda b: _distances(points[b], entities), blocks)))


@compiled
def _distances(points: Array, entities: Array) -> Array:
    """Takes four entities at a time, so that each load of a point serves four sums."""
    last = len(entities) - 1
    found = np.empty((len(points), last + 4), np.float32)
    for first in range(0, len(entities), 32):  # so many stay in the cache
        for i in range(len(points)):
            for j in range(first, min(first + 32, len(entities)), 4):
                point, a, b = points[i], entities[j], entities[min(j + 1, last)]
                c, d = entities[min(j + 2, last)], entities[min(j + 3, last)]
                to_a = to_b = to_c = to_d = np.float32(0)
                for k in range(len(point)):
                    to_a, to_b = to_a + abs(point[k] - a[k]), to_b + abs(point[k] - b[k])
                    to_c, to_d = to_c + abs(point[k] - c[k]), to_d + abs(point[k] - d[k])
                found[i, j], found[i, j + 1], found[i, j + 2], found[i, j + 3] = (
                    to_a,
                    to_b,
                    to_c,
                    to_d,
                )
    return found[:, : last + 1]


@compiled
def l1_gradients(points: Array, entities: Array, slopes: Array) -> tuple[Array, Array]:
    """From a loss's `slopes` in the distances. A distance has the slope sign(point - entity)."""
    of_points, of_entities = np.zeros_like(points), np.zeros_like(entities)
    for i in range(len(points)):
        for j in range(len(entities)):
            slope = slopes[i, j]
            if abs(slope) > NEGLIGIBLE:
                for k in range(points.shape[1]):
                    signed = slope if points[i, k] > entities[j, k] else -slope
                    of_points[i, k] += signed
                    of_entities[j, k] -= signed
    return of_points, of_entities
