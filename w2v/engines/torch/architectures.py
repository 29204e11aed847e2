"""How each architecture turns a tile's input vectors into states, and sends gradients back.

A state is what gets scored against the output rows.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor


class States(NamedTuple):
    vectors: Tensor  # [tiles, states, width]
    pairs: Tensor  # [tiles, targets, states] the weight of each pair in the loss
    backward: Callable[[Tensor], Tensor]  # from the states' gradient to the input vectors'


def skipgram(inputs: Tensor, reach: Tensor) -> States:
    """Each input is a state, and each pair weighs the chance that a random radius would reach it.

    That has less variance than drawing the radius. `reach` is [tiles, targets, inputs].
    """
    return States(inputs, reach, lambda gradient: gradient)


def cbow(inputs: Tensor, in_window: Tensor) -> States:
    """Each target has one state: the mean of its window, marked in [tiles, targets, inputs].

    The radius is drawn, since a mean weighted by reach gave worse vectors. Each member of a mean
    gets the mean's whole step, as in word2vec.c and fastText.
    """
    members = in_window.float()
    sizes = members.sum(2)
    means = (members / sizes.clamp(min=1)[..., None]) @ inputs
    pairs = torch.diag_embed((sizes > 0).float())
    return States(means, pairs, lambda gradient: members.mT @ gradient)
