"""The definition of each loss. The other engines' kernels are tested against these."""

import torch
from torch import Tensor
from torch.nn import functional

from w2v.objectives import Loss


def tile_loss(loss: Loss, scores: Tensor, labels: Tensor, live: Tensor, margin: float) -> Tensor:
    """One loss for each input, from its [..., outputs] scores.

    `labels` is 1 for the target, or for a tree's right turns. Outputs that are not `live` count
    for nothing. Objectives whose score is a log-probability have had log(k q) subtracted.
    """
    if loss == Loss.LOGISTIC:
        return ((functional.softplus(scores) - labels * scores) * live).sum(-1)
    target = (scores * labels).sum(-1, keepdim=True)
    if loss == Loss.SOFTMAX:
        return torch.logsumexp(scores.masked_fill(~live, -torch.inf), -1) - target[..., 0]
    lead = scores - target
    penalties = functional.softplus(lead) if loss == Loss.BPR else functional.relu(margin + lead)
    return (penalties * live * (1 - labels)).sum(-1)
