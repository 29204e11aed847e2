"""From one input's scores to its steps, for each loss in `w2v.engines.torch.losses`.

Each function fills `tile.steps[i]` with its steps: minus the rate times the gradient, summed
over the windows that input `i` belongs to. It returns lanes that add up to the loss.
"""

import math

from numpy import float32

from w2v.engines.numba.compiling import inlined
from w2v.engines.numba.lanes import (
    LANES,
    Lanes,
    above,
    exp,
    filled,
    largest,
    load,
    log1p,
    magnitude,
    maximum,
    store,
    total,
)
from w2v.engines.numba.layout import Setup, Tile
from w2v.engines.objectives import Loss


@inlined
def sigmoid_and_softplus(x: Lanes) -> tuple[Lanes, Lanes]:
    """Exact in both tails, so that a badly wrong pair gets its full gradient."""
    tail, positive = exp(0.0 - magnitude(x)), above(x, 0.0)
    return maximum(tail, positive) / (1.0 + tail), maximum(x, 0.0) + log1p(tail)


@inlined
def logistic(setup: Setup, tile: Tile, i: int, outputs: int, rate: float32) -> Lanes:
    """The loss of a score s with label y is softplus(s) - y s, so the step is y - sigmoid(s)."""
    loss = filled(0.0)
    for j in range(0, outputs, LANES):
        uses = filled(0.0)
        for t in range(setup.group):
            uses = uses + tile.pairs[i, t] * load(tile.live[t], j)
        scores, labels = load(tile.scores[i], j), load(tile.labels, j)
        probability, softplus = sigmoid_and_softplus(scores)
        store(tile.steps[i], j, rate * uses * (labels - probability))
        loss = loss + uses * (softplus - labels * scores)
    return loss


@inlined
def softmax(setup: Setup, tile: Tile, i: int, outputs: int, rate: float32) -> Lanes:
    """The loss is log Z - s(target), for Z = sum of exp(s). So the step is y - exp(s) / Z."""
    scores, steps, loss = tile.scores[i], tile.steps[i], 0.0
    peaks = load(scores, 0)
    for j in range(0, outputs, LANES):
        peaks = maximum(peaks, load(scores, j))
        store(steps, j, filled(0.0))
    peak, odds = largest(peaks), tile.odds
    for j in range(0, outputs, LANES):
        store(odds, j, exp(load(scores, j) - peak))
    for t in range(setup.group):
        if tile.pairs[i, t]:
            mass = filled(0.0)
            for j in range(0, outputs, LANES):
                mass = mass + load(odds, j) * load(tile.live[t], j)
            normaliser = total(mass)
            for j in range(0, outputs, LANES):
                error = load(tile.labels, j) - load(odds, j) / normaliser
                store(steps, j, load(steps, j) + rate * error * load(tile.live[t], j))
            loss += math.log(normaliser) + peak - scores[t]
    return filled(loss / LANES)


@inlined
def pairwise(setup: Setup, tile: Tile, i: int, outputs: int, rate: float32) -> Lanes:
    """BPR and hinge both penalise each negative by how far it scores above the target.

    For that lead d, BPR's penalty softplus(d) has the slope sigmoid(d), and the hinge's
    max(0, d + margin) has 1 or 0. The negative steps down by the slope, and the target up.
    """
    scores, steps, loss = tile.scores[i], tile.steps[i], filled(0.0)
    for j in range(0, outputs, LANES):
        store(steps, j, filled(0.0))
    for t in range(setup.group):
        if tile.pairs[i, t]:
            pull = filled(0.0)
            for j in range(0, outputs, LANES):
                negative = load(tile.live[t], j) * (1.0 - load(tile.labels, j))
                lead = load(scores, j) - scores[t]
                if setup.loss == Loss.BPR:
                    slope, penalty = sigmoid_and_softplus(lead)
                else:
                    penalty = maximum(lead + setup.margin, 0.0)
                    slope = above(penalty, 0.0)
                store(steps, j, load(steps, j) - rate * negative * slope)
                pull, loss = pull + negative * slope, loss + negative * penalty
            target = load(tile.live[t], 0) * load(tile.labels, 0)
            store(steps, 0, load(steps, 0) + rate * target * total(pull))
    return loss


@inlined
def fill_steps(setup: Setup, tile: Tile, inputs: int, outputs: int, rate: float32) -> float:
    """Returns the tile's loss."""
    loss = filled(0.0)
    for i in range(inputs):
        if setup.loss == Loss.LOGISTIC:
            loss = loss + logistic(setup, tile, i, outputs, rate)
        elif setup.loss == Loss.SOFTMAX:
            loss = loss + softmax(setup, tile, i, outputs, rate)
        elif setup.loss == Loss.BPR or setup.loss == Loss.HINGE:
            loss = loss + pairwise(setup, tile, i, outputs, rate)
        else:
            raise NotImplementedError("The numba engine has no such loss.")
    return total(loss)
