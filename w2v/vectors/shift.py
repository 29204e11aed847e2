"""Which words changed their meaning between two models.

A rare word's vector is mostly noise, so it moves a long way between any two models. A word is
therefore judged against the others that are about as common. Words that occur only with each other
drift as a group, so a word that has kept its neighbours is marked down.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from w2v.arrays import Array
from w2v.errors import UserError, WrongTypeError
from w2v.vectors.alignment import ANCHORS, rotation, shared_rows
from w2v.vectors.search import Index, unit_rows
from w2v.vectors.vectors import Vectors, check_count

if TYPE_CHECKING:
    import pandas as pd

COMMONEST = 10_000
FEWEST_IN_A_BAND, BAND_GROWTH = 100, 1.15
LEAST_SPREAD = 0.01  # of cosines; two models that hardly differ have no movers
FEWEST_CANDIDATES = 1000  # whose neighbours are compared
COMPARED, SHOWN = 20, 5  # neighbours


class Movement(NamedTuple):
    """Of the shared words that moved most, in that order."""

    words: list[str]
    cosines: Array  # between a word's two vectors, once aligned
    expected: Array  # the median cosine of words as common
    scores: Array  # how far below that it is, in their standard deviations
    mean_cosine: float  # of the commonest shared words


def movement(old: Vectors, new: Vectors, k: int) -> Movement:
    rows = shared_rows(new, old)
    if len(rows) <= max(old.dim, new.dim):
        raise UserError(
            f"The models share {len(rows)} words, too few to align them. "
            "Give two models of the same language, with the same cleaning."
        )
    rarity = _rarity(new, rows[:, 0]) + _rarity(old, rows[:, 1])
    rows = rows[np.argsort(rarity, kind="stable")]
    after, before = unit_rows(new.vectors[rows[:, 0]]), unit_rows(old.vectors[rows[:, 1]])
    cosines = np.einsum("ij,ij->i", after @ rotation(after[:ANCHORS], before[:ANCHORS]), before)
    expected, spreads = _usual(cosines)
    scores = (expected - cosines) / spreads
    moved = np.argsort(-scores, kind="stable")[: max(FEWEST_CANDIDATES, 4 * k)]
    scores[moved] *= np.clip(2 * _loss_of_neighbours(before, after, moved), 0, 1)
    moved = moved[np.argsort(-scores[moved], kind="stable")[:k]]
    words, mean = [new.words[row] for row in rows[moved, 0].tolist()], cosines[:COMMONEST].mean()
    return Movement(words, cosines[moved], expected[moved], scores[moved], float(mean))


def _rarity(model: Vectors, rows: Array) -> Array:
    """A file of vectors has no counts, but lists the commonest first."""
    rarity = 1 / model.counts[rows] if model.counts.all() else 1.0 + rows
    return rarity / rarity.mean()


def _loss_of_neighbours(before: Array, after: Array, words: Array) -> Array:
    """The share of a word's nearness to its neighbours in each space that it lacks in the other."""
    own, kept = np.full((2, len(words)), 1e-9)
    for space, other in ((before, after), (after, before)):
        rows, cosines = Index(space).search(space[words], 1 + min(COMPARED, 1 + len(space) // 20))
        own += cosines[:, 1:].sum(axis=1)
        kept += sum(np.einsum("ij,ij->i", other[each], other[words]) for each in rows.T[1:])
    return 1 - kept / own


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
    if not (isinstance(old, Vectors) and isinstance(new, Vectors)):
        raise WrongTypeError("`shift` compares two models. Open them with `w2v.load`.")
    words, cosines, expected, scores, _ = movement(old, new, k)
    table: dict[str, object] = {
        "word": words,
        "score": scores,
        "cosine": cosines,
        "expected": expected,
    }
    for side, model in (("before", old), ("after", new)):
        found = model.nearest_many(model[words], SHOWN, [[word] for word in words])
        table[side] = [[word for word, _ in ranked] for ranked in found]
    return pd.DataFrame(table)
