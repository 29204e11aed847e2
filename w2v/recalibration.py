"""Corrects the probabilities of any classifier that was trained on a share of its negatives."""

from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from w2v.arrays import Array
from w2v.errors import UserError

Probability = TypeVar("Probability", float, Array)


def corrected(p: Probability, negative_rate: float) -> Probability:
    """Each negative that the model saw stood for 1 / `negative_rate` of them."""
    return p / (p + (1 - p) / negative_rate)


def check_rate(negative_rate: float) -> None:
    if not 0 < negative_rate <= 1:
        raise UserError(
            f"The negative rate cannot be {negative_rate}. "
            "Give the share of negatives that was kept: above 0, and at most 1."
        )


def recalibrate(probabilities: ArrayLike, negative_rate: float) -> Array:
    """True probabilities, from those of a model that saw only this share of the negatives.

    They are of the positive class, or as `predict_proba` gives them, with the negative class first.
    """
    check_rate(negative_rate)
    p = np.asarray(probabilities, np.float64)
    if ((p < 0) | (p > 1)).any():
        raise UserError("Probabilities lie between 0 and 1. Convert scores or percentages first.")
    if p.ndim == 2 and p.shape[1] > 1 and np.allclose(p.sum(axis=1), 1, atol=1e-3):
        weighted = np.column_stack([p[:, 0] / negative_rate, p[:, 1:]])
        return weighted / weighted.sum(axis=1, keepdims=True)
    return corrected(p, negative_rate)
