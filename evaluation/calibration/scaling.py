"""Platt's and isotonic scaling, from scores to the probabilities of a yes-or-no outcome.

They rest on SciPy, since importing scikit-learn would take longer than fitting them.
"""

from collections.abc import Callable

import numpy as np

from w2v.arrays import Array

Scaling = Callable[[Array], Array]


def platt(scores: Array, outcomes: Array) -> Scaling:
    """Logistic regression on the score alone."""
    from scipy.optimize import minimize
    from scipy.special import expit

    centre, spread = scores.mean(), scores.std() or 1
    x, signs = (scores - centre) / spread, np.where(outcomes, -1.0, 1.0)

    def loss_and_gradient(line: Array) -> tuple[float, Array]:
        logits = line[0] * x + line[1]
        errors = expit(logits) - outcomes
        return np.logaddexp(0, signs * logits).mean(), np.array([errors @ x, errors.sum()]) / len(x)

    start = [0, np.log(outcomes.mean() / (1 - outcomes.mean()))]
    slope, offset = minimize(loss_and_gradient, start, jac=True, tol=1e-6).x
    return lambda asked: expit(slope * (asked - centre) / spread + offset)


def isotonic(scores: Array, outcomes: Array) -> Scaling:
    """The best rising function, linear between the scores that it was fitted on."""
    from scipy.optimize import isotonic_regression

    levels, places, sizes = np.unique(scores, return_inverse=True, return_counts=True)
    shares = isotonic_regression(np.bincount(places, outcomes) / sizes, weights=sizes).x
    steps = np.flatnonzero(np.diff(shares))
    corners = np.unique([0, *steps, *(steps + 1), len(levels) - 1])
    return lambda asked: np.interp(asked, levels[corners], shares[corners])
