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


def positional_cbow(
    inputs: Tensor, in_window: Tensor, positions: Tensor, learn: Callable[[Tensor], None]
) -> States:
    """CBOW with position weights. Going back, it gives minus their gradient to `learn`.

    The words at one place of all the windows lie on one diagonal of `in_window`.
    """
    members, window, span = in_window.float(), len(positions) // 2, in_window.shape[1]
    sizes = members.sum(2)
    diagonals = [place + (place >= window) for place in range(2 * window)]
    present = [members.diagonal(at, 1, 2)[..., None] for at in diagonals]
    shares = 1 / sizes.clamp(min=1)[..., None]
    means = torch.zeros_like(inputs[:, :span])
    for at, there, weights in zip(diagonals, present, positions, strict=True):
        means.addcmul_(inputs[:, at : at + span], there * weights)

    def backward(gradient: Tensor) -> Tensor:
        of_inputs, steps = torch.zeros_like(inputs), []
        for at, there, weights in zip(diagonals, present, positions, strict=True):
            own = gradient * there
            of_inputs[:, at : at + span].addcmul_(own, weights)
            steps.append(-(own * shares * inputs[:, at : at + span]).sum((0, 1)))
        learn(torch.stack(steps))
        return of_inputs

    return States(means * shares, torch.diag_embed((sizes > 0).float()), backward)
