"""Where the right answer comes among all candidates."""

import numpy as np

from evaluation.metrics import Metric, Score
from w2v.arrays import Array
from w2v.placement import Placed, count_true, functions, on_host, row_groups


def fair_rank(logits: Placed, own: Placed) -> Placed:
    """Tied candidates share the mean of their ranks, so that a constant score earns nothing."""
    return (count_true(logits > own) + count_true(logits >= own) + 1) / 2


def fair_ranks(logits: Placed, rows: Array, targets: Array) -> Array:
    ranks, own = np.zeros(len(rows)), logits[rows, targets][:, None]
    for group in row_groups(len(rows), logits):
        ranks[group] = fair_rank(logits[rows[group]], own[group])
    return ranks


def log_normalisers(logits: Placed) -> Array:
    """The log-sum-exp of each row."""
    peaks = functions(logits).amax(logits, 1)
    totals = functions(logits).zeros_like(peaks)
    for group in row_groups(len(logits), logits):
        shifted = logits[group] - peaks[group, None]
        totals[group] = functions(logits).exp(shifted, out=shifted).sum(-1)
    return on_host(peaks) + np.log(on_host(totals), dtype=np.float64)


def rank_scores(
    ranks: Array, credits: dict[Metric, Array], groups: Array | None = None
) -> list[Score]:
    """A score for each metric's credits. A rank is infinite where the model could not answer."""
    answered = float(np.isfinite(ranks).sum() / max(1, len(ranks)))
    return [
        Score(1.0 * credit, metric, groups=groups, answered=answered)
        for metric, credit in credits.items()
    ]
