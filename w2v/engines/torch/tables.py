"""A plan's tables on the device, and the random draws made there."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from w2v.arrays import Array
from w2v.engines.band import SPAN, Band, tiles_in_flight
from w2v.engines.plan import WindowPlan
from w2v.sampling.huffman import NO_PATHS
from w2v.sampling.subwords import NO_BAGS


class Tables:
    def __init__(self, plan: WindowPlan) -> None:
        self.plan, self.band, self.device = plan, Band.of(plan), torch.device(plan.settings.device)
        self.keep = self.floats(np.append(plan.keep, 0))  # the last is the break's
        self.radii = self.floats(self.band.radii(plan.window, plan.forwards))
        self.log_noise = self.floats(plan.log_noise)
        damping = plan.damping(SPAN * tiles_in_flight(plan))
        self.input_damping, self.output_damping = map(self.floats, damping)
        if plan.noise:
            self.own, self.alias = self.floats(plan.noise.own), self.integers(plan.noise.alias)
        paths = plan.tree.paths if plan.tree else NO_PATHS
        self.nodes, self.branches, self.lengths = map(self.integers, paths)
        self.bag_rows, self.bag_sizes = map(self.integers, plan.bags or NO_BAGS)

    def floats(self, array: Array) -> Tensor:
        return torch.from_numpy(array.astype(np.float32)).to(self.device)

    def integers(self, array: Array) -> Tensor:
        return torch.from_numpy(array.astype(np.int32)).to(self.device)

    def arange(self, count: int) -> Tensor:
        return torch.arange(count, dtype=torch.int32, device=self.device)


class Draws:
    """The random numbers of one portion."""

    def __init__(self, tables: Tables, seed: int) -> None:
        self.tables = tables
        generator = torch.Generator(tables.device).manual_seed(seed)
        self._source: dict[str, Any] = {"generator": generator, "device": tables.device}

    def uniform(self, *shape: int) -> Tensor:
        return torch.rand(shape, **self._source)

    def below(self, limit: int, *shape: int) -> Tensor:
        return torch.randint(limit, shape, dtype=torch.int32, **self._source)

    def order(self, count: int) -> Tensor:
        return torch.randperm(count, dtype=torch.int32, **self._source)

    def noise_words(self, tiles: int) -> Tensor:
        """Each tile's, from the alias table."""
        tables = self.tables
        slots = self.below(len(tables.plan.vocabulary), tiles, tables.band.noise)
        if not tables.plan.noise:
            return slots
        keeps_own = self.uniform(*slots.shape) < tables.own[slots]
        return torch.where(keeps_own, slots, tables.alias[slots])
