"""Where the right answer comes among all candidates, and how likely they are together."""

import numpy as np

from evaluation.metrics import Metric, Score
from w2v.arrays import Array
from w2v.placement import NARROW, Placed, functions, log_normalisers, on_host, row_groups


def _are_wide(logits: Placed) -> bool:
    return functions(logits) is np and logits.shape[1] > NARROW


def fair_ranks(logits: Placed, rows: Array, targets: Array) -> Array:
    """Tied candidates share the mean of their ranks, so that a constant score earns nothing."""
    rivals, own = np.zeros(len(rows)), logits[rows, targets]
    if _are_wide(logits):
        from evaluation.tasks.wide_rows import count_rivals  # loads Numba

        return (count_rivals(np.ascontiguousarray(logits), rows, own) + 1) / 2
    for group in row_groups(len(rows), logits):
        asked, bar = logits[rows[group]], own[group, None]
        rivals[group] = on_host((asked > bar).sum(1) + (asked >= bar).sum(1))
    return (rivals + 1) / 2


def log_totals(logits: Placed) -> Array:
    """`log_normalisers`, compiled where that pays. A served model has no compiler."""
    if _are_wide(logits) and logits.dtype == np.float32 and logits[0].flags.contiguous:
        from evaluation.tasks.wide_rows import log_sum_exp

        return log_sum_exp(logits)
    return log_normalisers(logits)


def rank_scores(
    ranks: Array, credits: dict[Metric, Array], groups: Array | None = None
) -> list[Score]:
    """A score for each metric's credits. A rank is infinite where the model could not answer."""
    answered = float(np.isfinite(ranks).sum() / max(1, len(ranks)))
    return [
        Score(1.0 * credit, metric, groups=groups, answered=answered)
        for metric, credit in credits.items()
    ]
