"""Where the right answer comes among all candidates."""

import numpy as np

from evaluation.scores import Score
from w2v.arrays import Array
from w2v.placement import Placed, count_true, row_groups


def fair_rank(merits: Placed, own: Placed) -> Placed:
    """Tied candidates share the mean of their ranks, so that a constant score earns nothing."""
    return (count_true(merits > own) + count_true(merits >= own) + 1) / 2


def fair_ranks(merits: Placed, rows: Array, targets: Array) -> Array:
    ranks, own = np.zeros(len(rows)), merits[rows, targets][:, None]
    for group in row_groups(len(rows), merits):
        ranks[group] = fair_rank(merits[rows[group]], own[group])
    return ranks


def ranking_scores(ranks: Array, groups: Array | None = None) -> dict[str, Score]:
    """A rank is infinite where the model could not answer."""
    credits = {
        "mrr": 1 / ranks,
        "mrr_10": (ranks <= 10) / ranks,
        "ndcg_10": (ranks <= 10) / np.log2(1 + ranks),
        **{f"hits_{k}": 1.0 * (ranks <= k) for k in (1, 3, 10)},
    }
    answered = float(np.isfinite(ranks).sum() / max(1, len(ranks)))
    return {
        name: Score(credit, groups=groups, answered=answered) for name, credit in credits.items()
    }
