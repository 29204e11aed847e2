"""Replicas that train on disjoint shares of each round, and merge what they changed."""

import numpy as np
import torch
from torch import Tensor, distributed

from w2v.arrays import row_blocks
from w2v.engines.base import Engine, Plan
from w2v.engines.merging import merge_factors
from w2v.placement import CARD_CELLS
from w2v.sampling.schedule import Schedule

CACHED_CELLS = 1 << 17


class DistributedReplicas:
    """One for each process of the default `torch.distributed` group."""

    def __init__(self, group: distributed.ProcessGroup | None = None) -> None:
        """`group` has the same members, and carries the merges in its place."""
        self.group = group
        self.rank, self.size = distributed.get_rank(), distributed.get_world_size()

    def start(self, plan: Plan, engine: Engine, schedule: Schedule) -> None:
        self.weights = {name: torch.as_tensor(w) for name, w in engine.weights.items()}
        self.merged = {name: weight.clone() for name, weight in self.weights.items()}
        self.device = self.weights["inputs"].device
        # Half the precision halves the traffic, and rounds only the changes, by 0.4%.
        largest = max(weight.numel() for weight in self.weights.values())
        self.buffer = torch.empty(largest, dtype=torch.bfloat16, device=self.device)
        hits, share = plan.hits(), 1 / (schedule.rounds * self.size)
        self.factors = {}
        for name, weight in self.weights.items():
            factors = merge_factors(share * hits.get(name, np.full(len(weight), np.inf)), self.size)
            self.factors[name] = torch.as_tensor(factors, dtype=torch.float32).to(self.device)

    def merge(self, loss: float, pairs: float) -> tuple[float, float]:
        for name, weight in self.weights.items():
            as_rows = (w if w.ndim == 2 else w[:, None] for w in (weight, self.merged[name]))
            self._merge_rows(*as_rows, factors=self.factors[name])
        totals = torch.tensor([loss, pairs], dtype=torch.float64, device=self.device)
        distributed.all_reduce(totals, group=self.group)
        return totals[0].item(), totals[1].item()

    def mean(self, value: float) -> float:
        total = torch.tensor(value, dtype=torch.float64)
        distributed.all_reduce(total)
        return total.item() / self.size

    def _merge_rows(self, weight: Tensor, merged: Tensor, *, factors: Tensor) -> None:
        """One large message is far cheaper than many. The rest goes in cache-sized blocks."""
        cells = CARD_CELLS if weight.is_cuda else CACHED_CELLS
        blocks = list(row_blocks(len(weight), weight.shape[1], cells))
        sizes = [torch.linalg.vector_norm(weight[b].sub_(merged[b]), dim=1) for b in blocks]
        touched = (torch.cat(sizes) != 0).to(torch.uint8)
        distributed.all_reduce(touched, distributed.ReduceOp.MAX, self.group)
        rows = [touched[block].nonzero()[:, 0] for block in blocks]
        counts = [len(each) for each in rows]
        message = self.buffer[: sum(counts) * weight.shape[1]].view(-1, weight.shape[1])
        pieces = list(zip(blocks, rows, message.split(counts), strict=True))
        for block, some, piece in pieces:
            piece.copy_(weight[block].mul_(factors[block, None]).index_select(0, some))
        distributed.all_reduce(message, group=self.group)
        for block, some, piece in pieces:
            weight[block] = merged[block].index_add_(0, some, piece.float())
