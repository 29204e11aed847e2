"""Samples of (word, neighbour) pairs, drawn as training draws them."""

from typing import NamedTuple

import numpy as np

from w2v.arrays import Array
from w2v.corpus.ids import BREAK, SEGMENT

MOST_TOKENS = 1 << 22


class Pairs(NamedTuple):
    words: Array
    neighbours: Array
    lines: Array  # pairs from one line are not independent


def spread_sample(ids: Array, tokens: int = MOST_TOKENS) -> Array:
    """All of `ids`, or if they are too many, stretches from all over them."""
    if len(ids) <= tokens:
        return ids
    starts = np.linspace(0, len(ids) - SEGMENT, tokens // SEGMENT).astype(np.int64)
    return np.concatenate([np.append(ids[at : at + SEGMENT], BREAK) for at in starts])


def draw_pairs(ids: Array, keep: Array, window: int, count: int, seed: int = 0) -> Pairs:
    """At most `count` distinct pairs of positions; nearer ones are likelier."""
    random = np.random.default_rng(seed)
    ids = spread_sample(ids)
    ids = ids[random.random(len(ids)) < np.append(keep, 1)[ids]]
    lines = np.cumsum(ids == BREAK)
    tokens = np.flatnonzero(ids != BREAK)
    centres = random.permutation(tokens)[:count]
    offsets = np.array([*range(-window, 0), *range(1, window + 1)])
    near = centres[:, None] + offsets
    inside = near.clip(0, len(ids) - 1)
    valid = (near == inside) & (ids[inside] != BREAK) & (lines[inside] == lines[centres, None])
    valid &= np.abs(offsets) <= random.integers(1, window + 1, (len(centres), 1))
    chosen = np.sort(random.permutation(np.flatnonzero(valid))[:count])
    centres, near = centres[chosen // len(offsets)], near.ravel()[chosen]
    return Pairs(ids[centres], ids[near], lines[centres])
