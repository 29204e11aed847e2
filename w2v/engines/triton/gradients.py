# mypy: disable-error-code="no-untyped-def"
"""The gradient of each loss in `w2v.engines.torch.losses`, for a tile's [states, outputs] scores.

Each function returns the moves, which are minus the gradient in the scores, and terms that add up
to the loss. `pairs` holds each pair's weight in its target's slot, and is zero in the noise slots.
`shares` says how many negatives a noise slot counts as, and is zero in the targets' slots.
"""

import math

import triton
import triton.language as tl

from w2v.engines.objectives import Loss

LOGISTIC = tl.constexpr(int(Loss.LOGISTIC))
SOFTMAX = tl.constexpr(int(Loss.SOFTMAX))
BPR = tl.constexpr(int(Loss.BPR))
HINGE = tl.constexpr(int(Loss.HINGE))
LOG_2 = tl.constexpr(math.log(2))


@triton.jit
def _sigmoid_and_softplus(x):
    tail = tl.exp(-tl.abs(x))
    return tl.where(x > 0, 1.0, tail) / (1.0 + tail), tl.maximum(x, 0.0) + tl.log(1.0 + tail)


@triton.jit
def logistic(scores, yes, no):
    """The loss is yes * softplus(-s) + no * softplus(s), and softplus has the slope sigmoid."""
    sigmoid, softplus = _sigmoid_and_softplus(scores)
    return yes - (yes + no) * sigmoid, (yes + no) * softplus - yes * scores


@triton.jit
def _softmax(scores, pairs, is_noise):
    """A pair's loss is softplus(log Z - s), where Z sums exp(score) over the noise.

    With e = sigmoid(log Z - s), the target moves by e, and each noise word by -e exp(score) / Z.
    """
    noise = tl.where(is_noise[None, :], scores, float("-inf"))
    peak = tl.max(noise, 1, keep_dims=True)
    odds = tl.exp(noise - peak)
    total = tl.sum(odds, 1, keep_dims=True)
    errors, losses = _sigmoid_and_softplus(peak + tl.log(total) - scores)
    pulls = pairs * errors
    return pulls - odds * (tl.sum(pulls, 1, keep_dims=True) / total), pairs * losses


@triton.jit
def _pairwise(scores, pairs, shares, margin, V: tl.constexpr):
    """BPR and hinge penalise each noise word's lead over the target, a diagonal at a time.

    The penalty's slope pushes that noise word down and pulls the target up.
    """
    places, slots = tl.arange(0, V.states)[:, None], tl.arange(0, V.outputs)[None, :]
    moves, losses = tl.zeros_like(scores), tl.zeros_like(scores)
    for diagonal in range(V.diagonals):
        on_diagonal = slots == (places + diagonal) % V.targets
        weights = shares * tl.sum(tl.where(on_diagonal, pairs, 0.0), 1, keep_dims=True)
        leads = scores - tl.sum(tl.where(on_diagonal, scores, 0.0), 1, keep_dims=True)
        if V.loss == BPR:
            slopes, penalties = _sigmoid_and_softplus(leads)
        else:
            penalties = tl.maximum(leads + margin, 0.0)
            slopes = (penalties > 0).to(tl.float32)
        pushes = weights * slopes
        moves += tl.where(on_diagonal, tl.sum(pushes, 1, keep_dims=True), -pushes)
        losses += weights * penalties
    return moves, losses


@triton.jit
def sampled(scores, pairs, shares, rows, is_noise, margin, V: tl.constexpr):
    """Dispatches on the loss, and masks noise words that equal a pair's target.

    Such a word has the target's row and score. So what it adds is taken back out of the target's
    slot, and no pair needs a mask of its own.
    """
    masked = tl.zeros_like(pairs)
    if V.masks_target:
        copies = tl.where(rows[:, None] == rows[None, :], shares, 0.0)
        masked = pairs * tl.sum(copies, 1)[None, :]
    if V.loss == LOGISTIC:
        moves, losses = logistic(scores, pairs, shares * tl.sum(pairs, 1, keep_dims=True) - masked)
    elif V.loss == SOFTMAX:
        tl.static_assert(not V.masks_target, "A softmax counts every noise word.")
        moves, losses = _softmax(scores, pairs, is_noise)
    else:
        tl.static_assert((V.loss == BPR) | (V.loss == HINGE), "Triton has no such loss.")
        moves, losses = _pairwise(scores, pairs, shares, margin, V)
        # A lead of zero pushes and pulls one row alike, so only the loss has to be mended.
        losses -= masked * (LOG_2 if V.loss == BPR else margin)
    return moves, losses
