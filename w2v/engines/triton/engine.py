"""Launches the fused kernel on the tiles that the torch engine would train."""

from typing import Any

import torch
from torch import Tensor

from w2v.arrays import Array
from w2v.engines.band import tiles_in_flight
from w2v.engines.plan import WindowPlan
from w2v.engines.torch.engine import TorchEngine
from w2v.engines.torch.tiles import Tiles, cut_into_tiles
from w2v.engines.triton.arguments import FEWEST_COLUMNS, Lookups, Scratch, Variant, Weights
from w2v.engines.triton.compiling import compile_kernel
from w2v.engines.triton.kernel import train_tiles

# On Hopper, two narrow programs to a multiprocessor are half as fast again as one wide one, even
# if each spills a few registers. A tree's larger tile needs the wide one.
WARPS, TREE_WARPS = 4, 8
SPILT_BYTES = 128
SHARED_BYTES = 1 << 16  # every card since sm_75 has as much
# A card may not hold all programs at once. Short launches keep the late ones near the right rate.
STEPS_PER_LAUNCH = 64


class TritonEngine(TorchEngine):
    """It has one program for each tile of a batch, which bounds the windows in flight."""

    def __init__(self, plan: WindowPlan, weights: dict[str, Array]) -> None:
        super().__init__(plan, weights)
        self.programs, self.variant = tiles_in_flight(plan), Variant.of(plan)
        shape = self.programs * self.variant.states if self.variant.staged else 0, self.variant.dim
        self.scratch = Scratch(*(torch.empty(shape, device=self.device) for _ in Scratch._fields))
        self.lookups = Lookups(*(getattr(self.tables, name) for name in Lookups._fields))
        self.read = self.weights  # a check reads from a copy, so that its tiles cannot race
        self._card = torch.cuda.device(self.device if self.device.type == "cuda" else -1)
        self._compile()

    def _compile(self) -> None:
        """Takes the widest blocks of columns that fit in registers and shared memory."""
        tiles = cut_into_tiles(self.tables, self.tables.arange(2), 0)
        totals = torch.zeros(2, device=self.device)
        while True:
            with self._card:
                self.needs = compile_kernel(self._arguments(tiles, totals, (0, 1), (0.0, 0.0)))
            fits = self.needs.spilt_bytes <= SPILT_BYTES and self.needs.shared_bytes <= SHARED_BYTES
            if fits or self.variant.columns == FEWEST_COLUMNS:
                return
            self.variant = self.variant._replace(columns=self.variant.columns // 2)

    def train_tiles(self, tiles: Tiles, rates: tuple[float, float]) -> Tensor:
        totals = torch.zeros(self.programs, 2, device=self.device)
        stride, slope = self.programs * STEPS_PER_LAUNCH, (rates[1] - rates[0]) / max(1, tiles.size)
        with self._card:
            for first in range(0, tiles.size, stride):
                end = min(first + stride, tiles.size)
                own_rates = rates[0] + slope * first, rates[0] + slope * end
                arguments = self._arguments(tiles, totals, (first, end), own_rates)
                train_tiles[(self.programs,)](**arguments)
        return totals

    def _arguments(
        self, tiles: Tiles, totals: Tensor, bounds: tuple[int, int], rates: tuple[float, float]
    ) -> dict[str, Any]:
        return {
            "weights": Weights.of(self.read),
            "sums": Weights.of(self.weights),
            "text": tiles,
            "lookups": self.lookups,
            "scratch": self.scratch,
            "totals": totals,
            "bag_width": self.lookups.bag_rows.shape[1],
            "path_width": self.lookups.nodes.shape[1],
            "first": bounds[0],
            "end": bounds[1],
            "rate_from": rates[0],
            "rate_to": rates[1],
            "share": self.plan.negatives / max(1, self.band.noise),
            "margin": self.plan.margin,
            "V": self.variant.as_constants(),
            "num_warps": TREE_WARPS if self.variant.tree else WARPS,
            "num_stages": 1,
            "enable_fp_fusion": True,
        }
