"""Where the right answer comes among all candidates."""

import numpy as np

from evaluation.metrics import Metric, Score
from w2v.arrays import Array
from w2v.placement import Placed, count_true, row_groups


def fair_rank(logits: Placed, own: Placed) -> Placed:
    """Tied candidates share the mean of their ranks, so that a constant score earns nothing."""
    return (count_true(logits > own) + count_true(logits >= own) + 1) / 2


def fair_ranks(logits: Placed, rows: Array, targets: Array) -> Array:
    ranks, own = np.zeros(len(rows)), logits[rows, targets][:, None]
    for group in row_groups(len(rows), logits):
        ranks[group] = fair_rank(logits[rows[group]], own[group])
    return ranks


def rank_scores(
    ranks: Array, credits: dict[Metric, Array], groups: Array | None = None
) -> list[Score]:
    """A score for each metric's credits. A rank is infinite where the model could not answer."""
    answered = float(np.isfinite(ranks).sum() / max(1, len(ranks)))
    return [
        Score(1.0 * credit, metric, groups=groups, answered=answered)
        for metric, credit in credits.items()
    ]
