"""How each architecture turns a tile's input vectors into states, and sends gradients back.

A state is what gets scored against the output rows.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from w2v.engines.band import SPAN


class States(NamedTuple):
    vectors: Tensor  # [tiles, states, width]
    pairs: Tensor  # [tiles, targets, states] the weight of each pair in the loss
    # From the states' gradient to that of the input vectors, and of any other weights, by name.
    backward: Callable[[Tensor], dict[str, Tensor]]


def skipgram(inputs: Tensor, reach: Tensor) -> States:
    """Each input is a state, and each pair weighs the chance that a random radius would reach it.

    That has less variance than drawing the radius. `reach` is [tiles, targets, inputs].
    """
    return States(inputs, reach, lambda gradient: {"inputs": gradient})


def cbow(inputs: Tensor, in_window: Tensor) -> States:
    """Each target has one state: the mean of its window, marked in [tiles, targets, inputs].

    The radius is drawn, since a mean weighted by reach gave worse vectors. Each member of a mean
    gets the mean's whole step, as in word2vec.c and fastText.
    """
    members = in_window.float()
    sizes = members.sum(2)
    means = (members / sizes.clamp(min=1)[..., None]) @ inputs
    pairs = torch.diag_embed((sizes > 0).float())
    return States(means, pairs, lambda gradient: {"inputs": members.mT @ gradient})


def nnlm(
    inputs: Tensor, input_lines: Tensor, target_lines: Tensor, weights: dict[str, Tensor]
) -> States:
    """Each target has one state: the words before it in its line, through a tanh layer."""
    window = (inputs.shape[1] - SPAN) // 2
    before = torch.arange(SPAN + window - 1, device=inputs.device).unfold(0, window, 1)
    same_line = input_lines[:, before] == target_lines[..., None]
    leaves = {"inputs": inputs} | {name: weights[name] for name in ("hidden", "hidden_bias")}
    leaves = {name: tensor.detach().requires_grad_() for name, tensor in leaves.items()}
    joined = (leaves["inputs"][:, before] * same_line[..., None]).flatten(2)
    states = torch.tanh(joined @ leaves["hidden"] + leaves["hidden_bias"])

    def backward(gradient: Tensor) -> dict[str, Tensor]:
        gradients = torch.autograd.grad(states, list(leaves.values()), gradient)
        return dict(zip(leaves, gradients, strict=True))

    return States(states.detach(), torch.diag_embed((target_lines >= 0).float()), backward)
