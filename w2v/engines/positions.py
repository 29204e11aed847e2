"""Position weights (Mikolov et al. 2018): CBOW multiplies each word of a window, element by
element, by a learnt vector for its place. The rows are the places from left to right."""

from typing import Any

import numpy as np

from w2v.arrays import Array

RATE = 2e-4


def step_positions(weights: Any, steps: Any, windows: float, share_of_rate: float) -> None:
    """Moves `weights`, an array or a tensor, along the summed `steps` of so many windows.

    Every window moves these few rows, so only the direction of each row's step is used. It is
    mostly noise, which adds up as a square root. A column keeps its size, since the word vectors
    would otherwise lose the dimensions whose weights shrink.
    """
    sizes = (steps * steps).mean(1)[:, None] ** 0.5
    weights += RATE * share_of_rate * windows**0.5 * steps / (sizes + 1e-30)
    weights /= (weights * weights).mean(0) ** 0.5


def mean_weights(weights: Array, forwards: bool) -> Array:
    """The weights of a word whose place is not known. Each radius is equally likely."""
    shares = np.cumsum(1 / np.arange(len(weights) // 2, 0, -1))
    return np.average(weights, 0, np.append(shares, shares[::-1] * (not forwards)))
