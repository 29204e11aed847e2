"""A plan's tables on the device, and the draws made from them."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from w2v.arrays import Array
from w2v.corpus.ids import BREAK
from w2v.training.plan import Plan


class Text(NamedTuple):
    """A subsampled portion, with a window's length of breaks on both sides."""

    ids: Tensor
    lines: Tensor  # the line of each position; -1 at a break
    members: Tensor | None  # sorted keys of (line, word), before subsampling


class Tables:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.device = plan, torch.device(plan.settings.device)
        self.random = torch.Generator(self.device)
        self.keep = self.floats(np.append(plan.keep, 1))  # the last is the break's
        self.log_noise = self.floats(plan.log_noise)
        self.input_damping, self.output_damping = map(self.floats, plan.damping(plan.batch_size))
        if plan.noise:
            self.own, self.alias = self.floats(plan.noise.own), self.integers(plan.noise.alias)
        if plan.tree:
            self.nodes, self.branches, self.lengths = map(self.integers, plan.tree.paths)
        if plan.bags:
            self.bag_rows, self.in_bag = (
                self.integers(plan.bags.rows),
                self.floats(plan.bags.present),
            )

    def floats(self, array: Array) -> Tensor:
        return torch.from_numpy(array.astype(np.float32)).to(self.device)

    def integers(self, array: Array) -> Tensor:
        return torch.from_numpy(array.astype(np.int32)).to(self.device)

    def uniform(self, *shape: int) -> Tensor:
        return torch.rand(shape, generator=self.random, device=self.device)

    def below(self, limit: int, *shape: int) -> Tensor:
        return torch.randint(limit, shape, generator=self.random, device=self.device)

    def negatives(self, windows: int) -> Tensor:
        slots = self.below(len(self.own), windows, self.plan.negatives)
        return torch.where(self.uniform(*slots.shape) < self.own[slots], slots, self.alias[slots])

    def subsampled(self, host_ids: Array, seed: int) -> Text:
        """Waits for the device, to learn how many tokens are left: once a portion."""
        self.random.manual_seed(seed)
        ids, members = torch.from_numpy(host_ids).to(self.device), None
        if self.plan.settings.mask_session:
            lines = torch.cumsum(ids == BREAK, 0) + self.plan.window
            members = (lines << 32 | ids)[ids != BREAK].sort().values
        ids = ids[self.uniform(len(ids)) < self.keep[ids]]
        ids = torch.nn.functional.pad(ids, (self.plan.window, self.plan.window), value=BREAK)
        breaks = ids == BREAK
        return Text(
            ids, torch.cumsum(breaks, 0, dtype=torch.int32).masked_fill(breaks, -1), members
        )
