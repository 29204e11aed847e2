"""A batch of windows: the architecture picks their inputs and the objective their outputs."""

from typing import NamedTuple

import torch
from torch import Tensor

from w2v.engines.torch.tables import Tables, Text


class Windows(NamedTuple):
    context: Tensor  # [batch, places] words
    present: Tensor  # [batch, places] False beyond the radius or the line
    targets: Tensor  # [batch]
    active: Tensor  # [batch] False for a window with nothing to train
    lines: Tensor  # [batch]


class Outputs(NamedTuple):
    rows: Tensor | None  # [batch, outputs]; None for all words
    labels: Tensor  # these two broadcast against [batch, inputs, outputs]
    live: Tensor


def pick_windows(tables: Tables, text: Text, centres: Tensor) -> Windows:
    window, backwards = tables.plan.window, tables.plan.settings.architecture == "nnlm"
    offsets = torch.arange(-window, 0 if backwards else window, device=tables.device)
    offsets += offsets >= 0
    near, lines = centres[:, None] + offsets, text.lines[centres]
    present = (text.lines[near] == lines[:, None]) & (lines >= 0)[:, None]
    if not backwards:
        present &= offsets.abs() <= 1 + tables.below(window, len(centres), 1)
    active = lines >= 0 if backwards else present.any(1)
    context, targets = (text.ids[at].clamp(min=0).long() for at in (near, centres))
    return Windows(context, present, targets, active, lines)


def pick_outputs(tables: Tables, text: Text, windows: Windows) -> Outputs:
    objective, targets = tables.plan.objective, windows.targets[:, None]

    def places(count: int) -> Tensor:
        return torch.arange(count, device=tables.device)

    if objective.outputs == "all":
        labels = places(len(tables.plan.vocabulary)) == targets
        return Outputs(None, labels[:, None].float(), torch.ones_like(labels[:1, :1]))
    if objective.outputs == "tree":
        live = places(tables.nodes.shape[1]) < tables.lengths[targets]
        labels = tables.branches[targets].float()
        return Outputs(tables.nodes[windows.targets].long(), labels, live[:, None])
    rows = torch.cat([targets, tables.negatives(len(targets))], 1)
    is_target = places(rows.shape[1]) == 0
    masked = (rows == targets) & objective.masks_target
    if text.members is not None:
        keys = windows.lines[:, None].long() << 32 | rows
        found = torch.searchsorted(text.members, keys).clamp(max=len(text.members) - 1)
        masked |= text.members[found] == keys
    return Outputs(rows, is_target.float(), (is_target | ~masked)[:, None])
