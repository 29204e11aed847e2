"""How each kind of objective picks a tile's output rows, and turns their scores into a loss."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import softplus

from w2v.engines.band import SPAN
from w2v.engines.torch.losses import pair_losses
from w2v.engines.torch.tables import Tables
from w2v.engines.torch.tiles import Tiles


class Outputs(NamedTuple):
    rows: Tensor | None  # [tiles, outputs]; None for every word
    loss: Callable[[Tensor], Tensor]  # of the [tiles, outputs, states] scores, summed


def sampled(tables: Tables, tiles: Tiles, targets: Tensor, pairs: Tensor) -> Outputs:
    """The targets and the noise words. Each pair's negatives are spread over all of the noise."""
    plan, band = tables.plan, tables.band
    slots = ((tables.arange(band.diagonals)[:, None] + tables.arange(SPAN)) % band.targets).long()
    on_band = slots.expand(tiles.size, -1, -1)
    shares = pairs.new_full((), plan.negatives / band.noise)
    if tiles.in_session is not None:
        shares = shares * ~tiles.in_session[:, None]
    elif plan.objective.masks_target:
        shares = shares * (targets[..., None] != tiles.noise[:, None])[:, slots].mT

    def loss(scores: Tensor) -> Tensor:
        text, noise = scores.split([band.targets, band.noise], 1)
        kind = plan.objective.loss
        losses = pair_losses(kind, text.gather(1, on_band), noise, shares, plan.margin)
        return (pairs.gather(1, on_band) * losses).sum()

    return Outputs(torch.cat([targets, tiles.noise], 1), loss)


def tree(tables: Tables, tiles: Tiles, targets: Tensor, pairs: Tensor) -> Outputs:
    """The nodes on each target's Huffman path. A right turn has the probability sigmoid(score)."""
    on_path = tables.arange(tables.nodes.shape[1]) < tables.lengths[targets][..., None]
    weights = (pairs[:, :, None] * on_path[..., None]).flatten(1, 2)
    signs = (1 - 2 * tables.branches[targets]).flatten(1)[..., None].float()
    return Outputs(
        tables.nodes[targets].flatten(1), lambda scores: (weights * softplus(signs * scores)).sum()
    )


def every_word(tables: Tables, tiles: Tiles, targets: Tensor, pairs: Tensor) -> Outputs:
    """The whole vocabulary, for the full softmax."""
    rows = targets[..., None].long().expand(pairs.shape)
    return Outputs(None, lambda scores: -(pairs * scores.log_softmax(1).gather(1, rows)).sum())


OUTPUTS = {"sampled": sampled, "tree": tree, "all": every_word}
