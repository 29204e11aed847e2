"""The shape of the band tile, which the torch and Triton engines share.

A tile trains the windows of `SPAN` consecutive words. One side of it holds those words, and the
other holds them with a window's length on either side, so the pairs form a band. Noise words fill
the output slots that are left, and all of the tile's pairs share them.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from w2v.arrays import Array
from w2v.engines.plan import WindowPlan

SPAN = 16
WIDEST_SIDE = 64  # a wider band is cut into parts, each a tile with noise of its own
PART = 32
FEWEST_NOISE = 24
NOISE_PER_NEGATIVE = 1.5
PAIRS_PER_NOISE = 7  # a noise word is pushed by all pairs at once, and too large a push is noise


@dataclass(frozen=True)
class Band:
    inputs: int  # consecutive positions on each side of a tile
    targets: int
    noise: int
    parts: int
    diagonals: int  # state i pairs only with the targets from i on, so many of them, cyclically
    wide_inputs: bool  # whether the inputs are the wider side, and not the targets

    @classmethod
    def of(cls, plan: WindowPlan) -> Self:
        """Skip-gram's pairs are symmetric, so its costlier rows take the narrow side."""
        skipgram = plan.settings.architecture == "skipgram"
        near, parts = SPAN + 2 * plan.window, 1
        if skipgram and near > WIDEST_SIDE:
            near, parts = PART, -(-near // PART)
        wide_inputs = not skipgram or plan.tree is not None
        inputs, targets = (near, SPAN) if wide_inputs else (SPAN, near)
        diagonals = min(2 * plan.window + 1, near) if skipgram else 1
        pairs = SPAN * min(plan.pairs_per_window, PART)
        noise = max(FEWEST_NOISE, NOISE_PER_NEGATIVE * plan.negatives, pairs / PAIRS_PER_NOISE)
        noise = math.ceil(noise) if plan.objective.sampled else 0
        return cls(inputs, targets, noise, parts, diagonals, wide_inputs)

    def radii(self, window: int, forwards: bool) -> Array:
        """[parts, targets, inputs]: how many of the radii from 1 to `window` span each pair."""
        near = PART * np.arange(self.parts)[:, None] + np.arange(max(self.inputs, self.targets))
        offsets = near[..., None] - window - np.arange(SPAN)
        leads = -offsets if self.wide_inputs else offsets  # of the target over the input
        distances = leads if forwards else np.abs(leads)
        radii = np.maximum(window + 1 - distances, 0) * (distances > 0)
        return radii.swapaxes(1, 2).copy() if self.wide_inputs else radii


def tiles_in_flight(plan: WindowPlan) -> int:
    return -(-plan.batch_size // SPAN)
