"""How well predicted probabilities of a yes-or-no outcome match what happened."""

import numpy as np

from w2v.arrays import Array

BINS = 15
RELIABILITY_EDGES = np.concatenate([[0], np.logspace(-3.5, 0, 15)])


def _binned(probabilities: Array, outcomes: Array, edges: Array) -> tuple[Array, Array, Array]:
    """For each bin: its size, and the sums of its predictions and of its outcomes."""
    bins = np.searchsorted(edges[1:-1], probabilities, "right")
    return np.bincount(bins), np.bincount(bins, probabilities), np.bincount(bins, outcomes)


def calibration_measures(probabilities: Array, outcomes: Array) -> dict[str, float]:
    clipped = np.clip(probabilities, 1e-7, 1 - 1e-7)
    _, predicted, observed = _binned(probabilities, outcomes, np.linspace(0, 1, BINS + 1))
    return {
        "log_loss": float(-np.log(np.where(outcomes, clipped, 1 - clipped)).mean()),
        "brier": float(((probabilities - outcomes) ** 2).mean()),
        "calibration_error": float(np.abs(predicted - observed).sum() / len(outcomes)),
    }


def reliability(probabilities: Array, outcomes: Array) -> dict[str, list[float]]:
    """Most predictions are small, so the bins are even on a log scale."""
    sizes, predicted, observed = _binned(probabilities, outcomes, RELIABILITY_EDGES)
    shown = (sizes >= 20) & (observed > 0)
    return {
        "predicted": (predicted[shown] / sizes[shown]).tolist(),
        "observed": (observed[shown] / sizes[shown]).tolist(),
    }
