"""Where the right answer comes among all candidates."""

import numpy as np

from evaluation.scores import Score
from w2v.arrays import Array


def fair_rank(merits: Array, target: int) -> float:
    """Tied candidates share the mean of their ranks, so that a constant score earns nothing."""
    merit = merits[target]
    return (np.count_nonzero(merits > merit) + np.count_nonzero(merits >= merit) + 1) / 2


def fair_ranks(merits: Array, rows: Array, targets: Array) -> Array:
    return np.array([fair_rank(merits[r], t) for r, t in zip(rows, targets, strict=True)])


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
