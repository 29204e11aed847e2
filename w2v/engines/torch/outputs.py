"""How each kind of objective picks a tile's output rows, and what it makes of their scores.

Scores are [tiles, outputs, states], and `pairs` is [tiles, targets, states].
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import softplus

from w2v.engines.band import SPAN
from w2v.engines.objectives import Loss
from w2v.engines.torch.losses import pair_losses
from w2v.engines.torch.tables import Tables
from w2v.engines.torch.tiles import Tiles


class Outputs(NamedTuple):
    rows: Tensor | None  # [tiles, outputs]; None for every word
    # From the scores to the summed loss, and its gradient in the scores.
    differentiate: Callable[[Tensor], tuple[Tensor, Tensor]]


def _logistic(yes: Tensor, weights: Tensor, scores: Tensor) -> tuple[Tensor, Tensor]:
    """Each score is asked `weights` times, and the first outputs have the answer yes `yes` times.

    The loss is weights * softplus(s) - yes * s, and softplus has the slope sigmoid. This is the
    default loss, and autograd would take a sixth of the step for it.
    """
    first = slice(yes.shape[1])
    loss = weights.ravel() @ softplus(scores).ravel() - (yes * scores[:, first]).sum()
    gradient = scores.sigmoid_().mul_(weights)
    gradient[:, first] -= yes
    return loss, gradient


def _by_autograd(loss_of: Callable[[Tensor], Tensor], scores: Tensor) -> tuple[Tensor, Tensor]:
    loss = loss_of(scores.requires_grad_())
    return loss.detach(), torch.autograd.grad(loss, scores)[0]


def sampled(tables: Tables, tiles: Tiles, targets: Tensor, pairs: Tensor) -> Outputs:
    """The targets and the noise words. Each pair's negatives are spread over all of the noise."""
    plan, band, kind = tables.plan, tables.band, tables.plan.objective.loss
    rows = torch.cat([targets, tiles.noise], 1)
    # [noise, targets]: how many negatives each noise word counts as for each target.
    shares = pairs.new_full((band.noise, band.targets), plan.negatives / band.noise)
    if plan.objective.masks_target:
        shares = shares * (tiles.noise[..., None] != targets[:, None])
    if kind == Loss.LOGISTIC:
        owed = shares @ pairs if plan.objective.masks_target else shares[:, :1] * pairs.sum(1, True)
        return Outputs(rows, partial(_logistic, pairs, torch.cat([pairs, owed], 1)))

    # Only the band's diagonals hold pairs, so only their targets are compared with the noise.
    slots = ((tables.arange(band.diagonals)[:, None] + tables.arange(SPAN)) % band.targets).long()
    on_band, shares = slots.expand(tiles.size, -1, -1), shares[..., slots].transpose(-3, -2)
    if tiles.in_session is not None:
        shares = shares * ~tiles.in_session[:, None]

    def loss(scores: Tensor) -> Tensor:
        text, noise = scores.split([band.targets, band.noise], 1)
        losses = pair_losses(kind, text.gather(1, on_band), noise, shares, plan.margin)
        return (pairs.gather(1, on_band) * losses).sum()

    return Outputs(rows, partial(_by_autograd, loss))


def tree(tables: Tables, tiles: Tiles, targets: Tensor, pairs: Tensor) -> Outputs:
    """The nodes on each target's Huffman path. A right turn has the probability sigmoid(score)."""
    on_path = tables.arange(tables.nodes.shape[1]) < tables.lengths[targets][..., None]
    weights = (pairs[:, :, None] * on_path[..., None].float()).flatten(1, 2)
    right = weights * tables.branches[targets].flatten(1)[..., None].float()
    return Outputs(tables.nodes[targets].flatten(1), partial(_logistic, right, weights))


def every_word(tables: Tables, tiles: Tiles, targets: Tensor, pairs: Tensor) -> Outputs:
    """The whole vocabulary, for the full softmax."""
    rows = targets[..., None].long().expand(pairs.shape)

    def loss(scores: Tensor) -> Tensor:
        return -(pairs * scores.log_softmax(1).gather(1, rows)).sum()

    return Outputs(None, partial(_by_autograd, loss))


OUTPUTS = {"sampled": sampled, "tree": tree, "all": every_word}
