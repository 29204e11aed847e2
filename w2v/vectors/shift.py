"""Which words changed their meaning between two models.

A rare word's vector is mostly noise, so it moves a long way between any two models. A word is
therefore judged against the others that are about as common.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from w2v.arrays import Array, row_blocks
from w2v.errors import UserError
from w2v.vectors.alignment import ANCHORS, rotation, shared_rows
from w2v.vectors.search import unit_rows
from w2v.vectors.vectors import Vectors, check_count

if TYPE_CHECKING:
    import pandas as pd

FEWEST_IN_A_BAND, BAND_GROWTH = 100, 1.15
LEAST_SPREAD = 0.01  # of cosines; two models that hardly differ have no movers
NEIGHBOURS = 5


class Movement(NamedTuple):
    """Of the words that both models have, the most moved first."""

    words: list[str]
    cosines: Array  # between a word's two vectors, once aligned
    expected: Array  # the median cosine of words as common
    scores: Array  # how far below that it is, in their standard deviations


def movement(old: Vectors, new: Vectors) -> Movement:
    rows = shared_rows(new, old)
    if len(rows) <= max(old.dim, new.dim):
        raise UserError(
            f"The models share {len(rows)} words, too few to align them. "
            "Give two models of the same language, with the same cleaning."
        )
    # A file of vectors has no counts, but lists the commonest first.
    sides = (
        1 / model.counts[own] if model.counts.all() else (1.0 + own)
        for model, own in zip((new, old), rows.T, strict=True)
    )
    rows = rows[np.argsort(sum(each / each.mean() for each in sides), kind="stable")]

    def units(part: slice) -> tuple[Array, Array]:
        return unit_rows(new.vectors[rows[part, 0]]), unit_rows(old.vectors[rows[part, 1]])

    turn, blocks = rotation(*units(slice(ANCHORS))), map(units, row_blocks(len(rows), new.dim))
    cosines = np.concatenate([np.einsum("ij,ij->i", a @ turn, b) for a, b in blocks])
    expected, spreads = _usual(cosines)
    scores = (expected - cosines) / spreads
    order = np.argsort(-scores, kind="stable")
    words = [new.words[row] for row in rows[order, 0].tolist()]
    return Movement(words, cosines[order], expected[order], scores[order])


def _usual(values: Array) -> tuple[Array, Array]:
    """The median and the spread of the values around each place, which outliers do not sway."""
    edges = [0]
    while (edge := max(edges[-1] + FEWEST_IN_A_BAND, int(edges[-1] * BAND_GROWTH))) < len(
        values
    ) - FEWEST_IN_A_BAND:
        edges.append(edge)
    bands, places = np.split(values, edges[1:]), np.arange(len(values))
    middles = [start + len(band) / 2 for start, band in zip(edges, bands, strict=True)]
    low, median = np.transpose([np.percentile(band, [16, 50]) for band in bands])
    spreads = np.maximum(median - low, LEAST_SPREAD)
    return np.interp(places, middles, median), np.interp(places, middles, spreads)


def shift(old: Vectors, new: Vectors, k: int = 50) -> "pd.DataFrame":
    """The k words that moved most beyond what their frequency explains, with their neighbours.

    `score` counts standard deviations by which a word's `cosine` is below the `expected` one.
    """
    import pandas as pd

    check_count(k)
    words, cosines, expected, scores = (column[:k] for column in movement(old, new))
    table: dict[str, object] = {
        "word": words,
        "score": scores,
        "cosine": cosines,
        "expected": expected,
    }
    for side, model in (("before", old), ("after", new)):
        found = model.nearest_many(model[words], NEIGHBOURS, [[word] for word in words])
        table[side] = [[word for word, _ in ranked] for ranked in found]
    return pd.DataFrame(table)
