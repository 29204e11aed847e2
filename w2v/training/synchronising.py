"""Replicas that train on disjoint shares of each round, and merge what they changed."""

import numpy as np
import torch
from torch import Tensor, distributed

from w2v.arrays import row_blocks
from w2v.engines.base import Engine
from w2v.training.merging import merge_factors
from w2v.training.schedule import Schedule


class DistributedReplicas:
    """One for each process of the default `torch.distributed` group."""

    def __init__(self) -> None:
        self.rank, self.size = distributed.get_rank(), distributed.get_world_size()

    def start(self, engine: Engine, schedule: Schedule) -> None:
        plan = schedule.plan
        self.weights = {name: torch.as_tensor(w) for name, w in engine.weights.items()}
        self.merged = {name: weight.clone() for name, weight in self.weights.items()}
        self.device = self.weights["inputs"].device
        windows = plan.windows / (schedule.rounds * self.size)
        inputs, outputs = plan.hit_rates
        rates = {"inputs": inputs, "outputs": outputs, "bias": outputs}
        self.factors = {}
        for name, weight in self.weights.items():
            factors = merge_factors(windows * rates.get(name, np.ones(len(weight))), self.size)
            self.factors[name] = torch.as_tensor(factors, dtype=torch.float32).to(self.device)

    def merge(self, loss: float, pairs: float) -> tuple[float, float]:
        for name, weight in self.weights.items():
            as_rows = (w if w.ndim == 2 else w[:, None] for w in (weight, self.merged[name]))
            self._merge_rows(*as_rows, factors=self.factors[name])
        totals = torch.tensor([loss, pairs], dtype=torch.float64, device=self.device)
        distributed.all_reduce(totals)
        return totals[0].item(), totals[1].item()

    def _merge_rows(self, weight: Tensor, merged: Tensor, *, factors: Tensor) -> None:
        """In place and block by block, so that no buffer is as large as a matrix."""
        change = weight.sub_(merged)
        touched = (torch.linalg.vector_norm(change, dim=1) != 0).to(torch.uint8)
        distributed.all_reduce(touched, distributed.ReduceOp.MAX)
        for block in row_blocks(len(weight), weight.shape[1]):
            rows = touched[block].nonzero()[:, 0]
            # Half the precision halves the traffic, and rounds only the change, by 0.4%.
            sent = change[block].bfloat16().index_select(0, rows)
            distributed.all_reduce(sent)
            received = change[block][: len(rows)].copy_(sent).mul_(factors[block][rows, None])
            merged[block].index_add_(0, rows, received)
        weight.copy_(merged)
