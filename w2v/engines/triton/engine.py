"""Launches the fused kernel: one launch for a whole portion."""

from contextlib import nullcontext
from typing import Any

import torch
import triton

from w2v.arrays import Array
from w2v.engines.torch.engine import TorchEngine
from w2v.engines.torch.tables import Text
from w2v.engines.triton.kernel import train_cursors
from w2v.training.plan import Plan

WARPS = 2
WIDEST_BLOCK = 128


def constants(plan: Plan) -> dict[str, Any]:
    """What the kernel is compiled for."""

    def block(size: int) -> int:
        return max(16, triton.next_power_of_2(size))

    return {
        "WINDOW": plan.window,
        "NEGATIVES": plan.negatives,
        "DIM": plan.settings.dim,
        "INPUTS": block(2 * plan.window),
        "OUTPUTS": block(1 + plan.negatives),
        "COLUMNS": min(WIDEST_BLOCK, block(plan.settings.dim)),
        "LOSS": int(plan.objective.loss),
        "AVERAGES": plan.settings.architecture == "cbow",
        "BIASED": plan.objective.biased,
        "MASKS_TARGET": plan.objective.masks_target,
    }


class TritonEngine(TorchEngine):
    """There are never more programs than the batch size, which bounds the windows in flight."""

    portion = 1 << 24  # times the output slots, a position must stay below 2^31

    def train(self, ids: Array, rates: tuple[float, float], seed: int) -> tuple[float, int]:
        text = self.tables.subsampled(ids, seed)
        first, end = self.plan.window, len(text.ids) - self.plan.window
        return self.launch(text, first, end, rates, seed % 2**31)

    def launch(
        self, text: Text, first: int, end: int, rates: tuple[float, float], seed: int
    ) -> tuple[float, int]:
        cursors, steps = self.cursors(end - first)
        tables, weights = self.tables, self.weights
        totals = torch.zeros(cursors, 2, dtype=torch.float64, device=self.device)
        with torch.cuda.device(self.device) if self.device.type == "cuda" else nullcontext():
            train_cursors[(cursors,)](
                weights["inputs"],
                weights["outputs"],
                weights.get("bias", tables.log_noise),
                text.ids,
                text.lines,
                tables.own,
                tables.alias,
                tables.log_noise,
                tables.input_damping,
                tables.output_damping,
                totals,
                first,
                end,
                steps,
                seed,
                len(self.plan.vocabulary),
                *rates,
                self.plan.margin,
                **constants(self.plan),
                num_warps=WARPS,
            )
        loss, pairs = totals.sum(0).tolist()
        return loss, round(pairs)
