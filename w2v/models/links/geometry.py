"""The two scoring functions, for arrays and tensors alike.

A relation moves the given entity, and an answer scores minus its distance from where that lands.
Each relation has one vector for finding tails and one for finding heads.
"""

import math

import numpy as np

from w2v.arrays import CACHED_CELLS, Array, row_blocks
from w2v.placement import Placed, functions

# By L2, TransE could not tell a relation's effect on one entity from that on another.
NORMS = {"transe": 1, "rotate": 2}


def landings(architecture: str, entities: Placed, relations: Placed) -> Placed:
    """TransE (Bordes et al. 2013) adds the relation. RotatE (Sun et al. 2019) takes both as complex
    numbers and turns the entity by the relation's angles, so that a half turn is symmetric."""
    if architecture == "transe":
        return entities + relations
    half = entities.shape[1] // 2
    x = entities[:, :half]
    y = entities[:, half:]
    cosine = relations[:, :half]
    sine = relations[:, half:]
    lengths = (cosine * cosine + sine * sine) ** 0.5
    cosine, sine = cosine / lengths, sine / lengths
    return functions(x).concatenate([x * cosine - y * sine, x * sine + y * cosine], axis=1)


def l2_distances(points: Placed, entities: Placed) -> Placed:
    """[points, entities], by one matrix product."""
    xp = functions(points)
    squares = (-2 * points) @ entities.T
    squares += xp.einsum("ij,ij->i", entities, entities)
    squares += xp.einsum("ij,ij->i", points, points)[:, None]
    return xp.sqrt(squares.clip(1e-6))


def plain_l1_distances(points: Array, entities: Array) -> Array:
    """[points, entities], with no compiler, in blocks that stay in the cache."""
    found, ones = np.empty((len(points), len(entities)), np.float32), np.ones_like(entities[0])
    for block in row_blocks(len(entities), len(ones), CACHED_CELLS):
        for at, point in enumerate(points):
            gaps = entities[block] - point
            found[at, block] = np.abs(gaps, out=gaps) @ ones
    return found


def distance_scale(architecture: str, dim: int) -> float:
    """Makes L1 distances about as long as L2 ones, so that one rate and margin suit any `dim`."""
    return 1.25 / math.sqrt(dim) if NORMS[architecture] == 1 else 1.0
