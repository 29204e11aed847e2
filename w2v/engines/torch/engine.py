"""Trains band tiles in plain torch, many at a step. This is the definition that Triton follows."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from w2v.arrays import Array
from w2v.engines.band import SPAN, tiles_in_flight
from w2v.engines.base import Engine
from w2v.engines.plan import WindowPlan
from w2v.engines.positions import step_positions
from w2v.engines.torch import architectures
from w2v.engines.torch.feeds import ResidentIds, StreamedIds
from w2v.engines.torch.memory import ids_fit, portion_tokens
from w2v.engines.torch.outputs import OUTPUTS
from w2v.engines.torch.tables import Tables
from w2v.engines.torch.tiles import Tiles, cut_into_tiles, stretches
from w2v.resources import torch_threads
from w2v.sampling.schedule import Portion, Schedule


class TorchEngine(Engine):
    def __init__(self, plan: WindowPlan, weights: dict[str, Array]) -> None:
        self.plan, self.tables, self.portion = plan, Tables(plan), portion_tokens(plan)
        self.device, self.band = self.tables.device, self.tables.band
        if self.device.type == "cuda":
            torch.cuda.reset_peak_memory_stats(self.device)
        self.weights = {name: torch.from_numpy(w).to(self.device) for name, w in weights.items()}

    def peak_device_bytes(self) -> int:
        if self.device.type == "mps":
            return torch.mps.driver_allocated_memory()
        return torch.cuda.max_memory_allocated(self.device) if self.device.type == "cuda" else 0

    def feed(self, schedule: Schedule) -> Callable[[Portion], Tensor]:
        resident = self.device.type == "cuda" and ids_fit(self.plan, schedule.ids)
        return (ResidentIds if resident else StreamedIds)(schedule, self.device)

    def train(self, ids: Tensor, rates: tuple[float, float], seed: int) -> tuple[float, float]:
        with torch_threads(self.plan.threads):
            totals = self.train_tiles(cut_into_tiles(self.tables, ids, seed), rates)
        loss, pairs = totals.cpu().double().sum(0).tolist()
        return loss, pairs

    def train_tiles(self, tiles: Tiles, rates: tuple[float, float]) -> Tensor:
        """Returns rows of loss and pairs, which are still on the device and have to be summed."""
        batch = tiles_in_flight(self.plan)
        totals = torch.zeros(-(-tiles.size // batch), 2, device=self.device)
        for step in range(len(totals)):
            rate = rates[0] + (rates[1] - rates[0]) * step / len(totals)
            totals[step] = self.step(tiles.batch(step * batch, batch), rate)
        return totals

    @torch.enable_grad()
    def step(self, tiles: Tiles, rate: float) -> Tensor:
        """One step of gradient descent, in which every tile reads before any writes.

        Scores are outputs @ states.T. So if the loss has the gradient G in the scores, it has
        G.T @ outputs in the states and G @ states in the outputs.
        """
        weights, tables = self.weights, self.tables
        words = stretches(tiles.words, tiles.input_starts, self.band.inputs)
        targets = stretches(tiles.words, tiles.target_starts, self.band.targets)
        states = self.states(tiles, self._vectors(words), rate)
        pick_outputs = OUTPUTS[self.plan.objective.outputs]
        rows, differentiate = pick_outputs(tables, tiles, targets, states.pairs)

        def of_rows(table: Tensor) -> Tensor:
            return table if rows is None else functional.embedding(rows, table)

        outputs = of_rows(weights["outputs"])
        scores = outputs @ states.vectors.mT.contiguous()
        if "bias" in weights:
            scores += of_rows(weights["bias"][:, None]) - of_rows(tables.log_noise[:, None])
        loss, gradient = differentiate(scores)

        self._step_inputs(words, states.backward(gradient.mT @ outputs), rate)
        gradient *= -rate * of_rows(tables.output_damping[:, None])
        self._step_outputs(rows, gradient, states.vectors)
        return torch.stack([loss, states.pairs.sum()])

    def states(self, tiles: Tiles, inputs: Tensor, rate: float) -> architectures.States:
        """`rate` is for an architecture that has weights of its own to step."""
        input_lines, target_lines = tiles.lines_of_sides(self.band)
        radii = self.tables.radii.index_select(0, tiles.parts)
        radii *= target_lines[..., None] == input_lines[:, None]
        if tiles.shrinks is None:
            return architectures.skipgram(inputs, radii.div_(self.plan.window))
        in_window = radii > tiles.shrinks[..., None]
        if (positions := self.weights.get("positions")) is None:
            return architectures.cbow(inputs, in_window)
        windows, share = SPAN * tiles.size, rate / self.plan.learning_rate
        learn = partial(step_positions, positions, windows=windows, share_of_rate=share)
        return architectures.positional_cbow(inputs, in_window, positions, learn)

    def _bags(self, words: Tensor) -> tuple[Tensor, Tensor]:
        """The input rows of all these words' bags, one after the other, and each bag's size."""
        sizes, rows = self.tables.bag_sizes[words.ravel()], self.tables.bag_rows[words.ravel()]
        return rows[self.tables.arange(rows.shape[1]) < sizes[:, None]], sizes

    def _vectors(self, words: Tensor) -> Tensor:
        if not self.plan.bags:
            return functional.embedding(words, self.weights["inputs"])
        rows, sizes = self._bags(words)
        starts = sizes.cumsum(0, dtype=torch.int32) - sizes
        means = functional.embedding_bag(rows, self.weights["inputs"], starts, mode="mean")
        return means.unflatten(0, words.shape)

    def _step_inputs(self, words: Tensor, gradient: Tensor, rate: float) -> None:
        rows, steps = words.ravel(), gradient.flatten(0, 1)
        if self.plan.bags:  # each member of a bag gets the bag's whole step
            rows, sizes = self._bags(words)
            steps = steps.repeat_interleave(sizes, 0, output_size=len(rows))
        steps *= -rate * self.tables.input_damping.index_select(0, rows)[:, None]
        self.weights["inputs"].index_add_(0, rows.long(), steps)  # long indices are far faster

    def _step_outputs(self, rows: Tensor | None, moves: Tensor, states: Tensor) -> None:
        """`moves` is the gradient in the scores, times minus each output's rate."""
        outputs, bias = self.weights["outputs"], self.weights.get("bias")
        if rows is None:
            outputs += torch.einsum("tos,tsd->od", moves, states)
            self.weights["bias"] += moves.sum((0, 2))
            return
        outputs.index_add_(0, rows.ravel().long(), (moves @ states).flatten(0, 1))
        if bias is not None:
            bias.index_add_(0, rows.ravel().long(), moves.sum(2).ravel())
