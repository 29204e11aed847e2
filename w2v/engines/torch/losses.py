"""The definition of each sampled loss. The other engines' kernels are tested against these."""

import torch
from torch import Tensor
from torch.nn.functional import relu, softplus

from w2v.engines.objectives import Loss


def pair_losses(
    loss: Loss, targets: Tensor, noise: Tensor, shares: Tensor, margin: float
) -> Tensor:
    """Each pair's loss, from [..., pairs, inputs] target and [..., noise, inputs] noise scores.

    `shares` broadcasts against [..., pairs, noise, inputs], and says how many negatives a noise
    word counts as for a pair. A softmax counts each once. Scores that stand for a log-probability
    have had log(k q) subtracted.
    """
    targets, noise = targets.unsqueeze(-2), noise.unsqueeze(-3)
    match loss:
        case Loss.LOGISTIC:
            losses = softplus(-targets) + (shares * softplus(noise)).sum(-2, keepdim=True)
        case Loss.SOFTMAX:
            losses = softplus(torch.logsumexp(noise, -2, keepdim=True) - targets)
        case Loss.BPR:
            losses = (shares * softplus(noise - targets)).sum(-2, keepdim=True)
        case Loss.HINGE:
            losses = (shares * relu(margin + noise - targets)).sum(-2, keepdim=True)
        case _:
            raise NotImplementedError(f"The torch engine has no loss {loss!r}.")
    return losses.squeeze(-2)
