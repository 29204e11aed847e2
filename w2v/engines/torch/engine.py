"""Steps of many windows at once, taken from far-apart cursors and damped row by row."""

import torch
from torch import Tensor
from torch.nn import functional

from w2v.arrays import Array
from w2v.engines.base import Engine
from w2v.engines.torch.losses import tile_loss
from w2v.engines.torch.tables import Tables
from w2v.engines.torch.tiles import Outputs, Windows, pick_outputs, pick_windows
from w2v.training.plan import SAFE_HITS, Plan


class TorchEngine(Engine):
    portion = 1 << 25

    def __init__(self, plan: Plan, weights: dict[str, Array]) -> None:
        self.plan, self.tables = plan, Tables(plan)
        self.device = self.tables.device
        if self.device.type == "cuda":
            torch.cuda.reset_peak_memory_stats(self.device)
        self.weights = {name: torch.from_numpy(w).to(self.device) for name, w in weights.items()}

    def host_weights(self) -> dict[str, Array]:
        return {name: tensor.cpu().numpy() for name, tensor in self.weights.items()}

    def peak_device_bytes(self) -> int:
        if self.device.type == "mps":
            return torch.mps.driver_allocated_memory()
        return torch.cuda.max_memory_allocated(self.device) if self.device.type == "cuda" else 0

    def cursors(self, positions: int) -> tuple[int, int]:
        """How many there are, and how far each has to go.

        Neighbouring windows must not share a step: a topic word comes in bursts, far beyond the
        hit rate that its damping allows for.
        """
        steps = -(-positions // self.plan.batch_size)
        return -(-positions // steps), steps

    def train(self, ids: Array, rates: tuple[float, float], seed: int) -> tuple[float, int]:
        text = self.tables.subsampled(ids, seed)
        end = len(text.ids) - self.plan.window
        cursors, steps = self.cursors(end - self.plan.window)
        starts = self.plan.window + steps * torch.arange(cursors, device=self.device)
        totals = torch.zeros(steps, 2, device=self.device)
        users_threads = torch.get_num_threads()
        torch.set_num_threads(self.plan.threads)
        try:
            for step in range(steps):
                windows = pick_windows(self.tables, text, (starts + step).clamp(max=end - 1))
                outputs = pick_outputs(self.tables, text, windows)
                rate = rates[0] + (rates[1] - rates[0]) * step / steps
                totals[step] = self.step(windows, outputs, rate)
        finally:
            torch.set_num_threads(users_threads)
        loss, pairs = totals.cpu().double().sum(0).tolist()
        return loss, int(pairs)

    def step(self, windows: Windows, outputs: Outputs, rate: float) -> Tensor:
        """Returns the loss and the number of pairs, on the device.

        Autograd sees only gathered rows, so no gradient is as large as the vocabulary.
        """
        weights, rows = self.weights, outputs.rows
        leaves = {name: weights[name] for name in weights.keys() & {"hidden", "hidden_bias"}}
        for name in weights.keys() & {"outputs", "bias"}:
            leaves[name] = weights[name] if rows is None else _gather(weights[name], rows)
        leaves["inputs"], counted = self._inputs(windows)
        leaves = {name: tensor.detach().requires_grad_() for name, tensor in leaves.items()}

        with torch.enable_grad():
            scores = self._states(leaves, windows) @ leaves["outputs"].mT
            if "bias" in leaves:
                offsets = leaves["bias"] - (0 if rows is None else self.tables.log_noise[rows])
                scores = scores + offsets.unsqueeze(-2)
            kind, margin = self.plan.objective.loss, self.plan.margin
            loss = (tile_loss(kind, scores, outputs.labels, outputs.live, margin) * counted).sum()
            loss.backward()

        for name, leaf in leaves.items():
            assert leaf.grad is not None
            self._descend(name, leaf.grad, windows, rows, rate)
        return torch.stack([loss.detach(), counted.sum()])

    def _inputs(self, windows: Windows) -> tuple[Tensor, Tensor]:
        """[batch, inputs, dim] vectors, and which of the resulting states count."""
        inputs, words = self.weights["inputs"], windows.context
        if self.plan.bags:
            shares = functional.normalize(self.tables.in_bag[words.ravel()], p=1)
            bags = self.tables.bag_rows[words.ravel()]
            vectors = functional.embedding_bag(bags, inputs, mode="sum", per_sample_weights=shares)
            vectors = vectors.unflatten(0, words.shape)
        else:
            vectors = _gather(inputs, words)
        if self.plan.settings.architecture == "skipgram":
            return vectors, windows.present
        if self.plan.settings.architecture == "cbow":
            vectors = functional.normalize(windows.present.float(), p=1)[:, None] @ vectors
        return vectors, windows.active[:, None]

    def _states(self, leaves: dict[str, Tensor], windows: Windows) -> Tensor:
        if "hidden" not in leaves:
            return leaves["inputs"]
        joined = (leaves["inputs"] * windows.present[..., None]).flatten(1)
        return torch.tanh(joined @ leaves["hidden"] + leaves["hidden_bias"])[:, None]

    def _descend(
        self, name: str, gradient: Tensor, windows: Windows, rows: Tensor | None, rate: float
    ) -> None:
        weight, tables = self.weights[name], self.tables
        if name == "inputs":
            # Each member of a mean gets the mean's whole step, as in word2vec.c and fastText.
            words, shares = windows.context, -rate * windows.present
            members = [(words, shares)]
            if self.plan.bags:
                slots = tables.bag_rows[words].unbind(-1), tables.in_bag[words].unbind(-1)
                members = [(row, shares * used) for row, used in zip(*slots, strict=True)]
            for row, share in members:
                _scatter(weight, row, gradient * (share * tables.input_damping[row])[..., None])
        elif name.startswith("hidden"):
            # Every window hits these, and its state has as many active inputs as they have rows.
            hits = self.plan.batch_size * max(1, len(self.weights["hidden"]) / 100)
            weight.add_(gradient, alpha=-rate * min(1, SAFE_HITS / hits))
        else:
            damping = tables.output_damping if rows is None else tables.output_damping[rows]
            gradient *= -rate * (damping if name == "bias" else damping[..., None])
            weight.add_(gradient) if rows is None else _scatter(weight, rows, gradient)


def _gather(weight: Tensor, rows: Tensor) -> Tensor:
    return weight.index_select(0, rows.ravel()).unflatten(0, rows.shape)


def _scatter(weight: Tensor, rows: Tensor, steps: Tensor) -> None:
    weight.index_add_(0, rows.ravel().long(), steps.flatten(0, 1))
