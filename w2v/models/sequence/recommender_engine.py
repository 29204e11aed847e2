"""Trains a sequence recommender in torch. A step touches only the rows of its own items."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from w2v.arrays import Array
from w2v.engines.base import Engine
from w2v.engines.objectives import Loss
from w2v.engines.torch.losses import pair_losses
from w2v.models.sequence.batches import Batch, batch_of, grouped, pieces
from w2v.models.sequence.encoders import EPSILON, STRIDE, Encoder, Sizes
from w2v.resources import torch_threads
from w2v.sampling.schedule import Portion, Schedule

ENCODER_RATE = 0.15  # of the items' rate
INNER_DROPOUT = 0.4  # of `dropout`, within the layers
WARM_UP = 30  # steps
MOMENTUM, MEMORY = 0.9, 0.99  # Adam's two betas
EVENTS_PER_THREAD = 128  # with fewer in a step, threads only wait for each other
SHARED_NOISE = 128  # a pair's negatives are spread over so many, but for a softmax

# cuDNN copies the GRU's few weights together in each step, which takes no time to speak of.
warnings.filterwarnings("ignore", "RNN module weights are not part", module=__name__)


class TorchEncoder(Encoder):
    def __init__(
        self, sizes: Sizes, weights: dict[str, Tensor], dropout: float, random: np.random.Generator
    ) -> None:
        super().__init__(sizes, weights)
        self.share, self.random = dropout, random

    def take(self, rows: Tensor, places: Array) -> Tensor:
        chosen = rows.index_select(0, torch.from_numpy(places.ravel()).to(rows.device))
        return chosen.view(*places.shape, *rows.shape[1:])

    def linear(self, name: str, x: Tensor) -> Tensor:
        return torch.addmm(self.weights[f"{name}_bias"], x, self.weights[name])

    def norm(self, name: str, x: Tensor) -> Tensor:
        scale, bias = self.weights[name], self.weights[f"{name}_bias"]
        return functional.layer_norm(x, scale.shape, scale, bias, EPSILON)

    def softmax(self, x: Tensor) -> Tensor:
        return x.softmax(-1)

    def gru(self, at: int, x: Tensor, sizes: Array) -> Tensor:
        """Torch's own is one call, where a card would otherwise wait for hundreds of small ones."""
        names = f"gates_{at}", f"recurrent_{at}"
        weights = [self.weights[name].T.contiguous() for name in names]
        weights += [self.weights[f"{name}_bias"] for name in names]
        first = x.new_zeros(1, sizes[0], x.shape[1])
        return torch.gru(x, torch.from_numpy(sizes), first, weights, True, 1, 0, True, False)[0]

    def relu(self, x: Tensor) -> Tensor:
        return x.relu()

    def unstack(self, x: Tensor) -> tuple[Tensor, ...]:
        return x.unbind(1)

    def dropout(self, x: Tensor, inner: bool = True) -> Tensor:
        """From random bytes, which are seeded, and many times faster than torch's draws."""
        dropped = round(256 * self.share * (INNER_DROPOUT if inner else 1))
        draws = self.random.bit_generator.random_raw(-(-x.numel() // 8)).view(np.uint8)
        kept = torch.from_numpy(draws[: x.numel()] >= dropped).to(x.device).view_as(x)
        return x * (kept * (256 / (256 - dropped)))


class RecommenderEngine(Engine):
    portion = 1 << 16

    def __init__(self, plan: Any, weights: dict[str, Array], event_weights: Array | None) -> None:
        self.plan, self.event_weights = plan, event_weights
        self.weights = {name: self._tensor(array) for name, array in weights.items()}
        row_shares, self.encoder_share = plan.shares
        self.row_shares = (
            None if row_shares is None else self._tensor(row_shares.astype(np.float32))
        )
        softmax = plan.objective.loss == Loss.SOFTMAX
        self.draws = plan.negatives if softmax else max(SHARED_NOISE, plan.negatives)
        self.noise_draws = self.draws * plan.noise.probabilities if softmax and plan.noise else None

    def _tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.plan.settings.device)

    def feed(self, schedule: Schedule) -> Callable[[Portion], tuple[Array, Array]]:
        def fetch(portion: Portion) -> tuple[Array, Array]:
            ids, weights = schedule.gather(portion), self.event_weights
            return ids, np.ones(len(ids)) if weights is None else schedule.gather(portion, weights)

        return fetch

    def train(self, ids: Any, rates: tuple[float, float], seed: int) -> tuple[float, float]:
        (ids, weights), plan, random = ids, self.plan, np.random.default_rng(seed)
        groups = list(grouped(*pieces(ids, plan.window, random), plan.batch_size))
        loss, total = self.weights["steps"].new_zeros(()), 0.0
        with torch_threads(min(plan.threads, -(-plan.batch_size // EVENTS_PER_THREAD))):
            for group, rate in zip(groups, np.linspace(*rates, len(groups), False), strict=True):
                noise = (
                    plan.noise.draw(self.draws, random)
                    if plan.noise
                    else np.arange(len(plan.vocabulary))
                )
                batch = batch_of(ids, weights, *group, noise, plan.settings.lookahead)
                loss = loss + self.step(batch, float(rate), random)
                total = total + batch.weights.sum()
        return loss.item(), float(total)

    def step(self, batch: Batch, rate: float, random: np.random.Generator) -> Tensor:
        rows = self._tensor(batch.rows).long()
        leaves = [self.weights[name].index_select(0, rows) for name in ("inputs", "bias")]
        leaves = [each.requires_grad_() for each in (*leaves, self.weights["encoder"].detach())]
        logits = self.logits(batch, *leaves, random=random)
        loss, gradient = self.loss_and_gradient(batch, logits.detach())
        of_vectors, of_biases, of_encoder = torch.autograd.grad(logits, leaves, gradient)
        self.weights["steps"] += 1
        rate *= min(1, self.weights["steps"].item() / WARM_UP)
        self._move_items(rows, of_vectors, of_biases, rate)
        self._move_encoder(of_encoder, rate * ENCODER_RATE * self.encoder_share)
        return loss

    def logits(
        self,
        batch: Batch,
        vectors: Tensor,
        biases: Tensor,
        flat: Tensor,
        *,
        random: np.random.Generator,
    ) -> Tensor:
        """[events, rows]. A softmax over them estimates the full one, through the log q offsets.

        An item of the context is sure to be among the rows, so there its offset is taken back.
        """
        settings, shapes = self.plan.settings, self.plan.encoder_shapes
        parts = zip(shapes, flat.split([int(np.prod(s)) for s in shapes.values()]), strict=True)
        named = {name: part.view(shapes[name]) for name, part in parts}
        encoder = TorchEncoder(settings.sizes, named, settings.dropout, random)
        states = encoder.states(encoder.take(vectors, batch.inputs), batch.lengths)
        offsets = self._tensor(self._offsets(batch).astype(np.float32))
        events, items, ages, is_first = map(self._tensor, batch.repeats)
        repeats = STRIDE * named["repeats"].index_select(0, ages) - offsets[items] * is_first
        logits = torch.addmm(
            biases + offsets + self._tensor(self.plan.prior[batch.rows]), states, vectors.T
        )
        return logits.index_put_((events, items), repeats, accumulate=True)

    def _offsets(self, batch: Batch) -> Array:
        """Minus the log of each row's chance to be in a step, as an event or as noise."""
        if self.noise_draws is None:
            return np.zeros(len(batch.rows))
        events = (batch.lengths + 1).sum() * self.plan.frequencies[batch.rows]
        return -np.log(-np.expm1(-events - self.noise_draws[batch.rows]))

    def loss_and_gradient(self, batch: Batch, logits: Tensor) -> tuple[Tensor, Tensor]:
        """The gradient of a softmax's loss is its probabilities less the targets' weights."""
        targets, weights = self._tensor(batch.targets), self._tensor(batch.weights)
        if (kind := self.plan.objective.loss) == Loss.SOFTMAX:
            probabilities = logits.softmax(1)
            loss = -(weights * probabilities.gather(1, targets).clamp(min=1e-30).log()).sum()
            return loss, probabilities.mul_(weights.sum(1, True)).scatter_add_(1, targets, -weights)
        noise, logits = self._tensor(batch.noise), logits.requires_grad_()
        shares = weights.new_full((1,), self.plan.negatives / len(noise))
        if self.plan.objective.masks_target:
            shares = shares * (targets[..., None] != noise)[..., None]
        own, others = logits.gather(1, targets)[..., None], logits.index_select(1, noise)[..., None]
        loss = (weights * pair_losses(kind, own, others, shares, 0)[..., 0]).sum()
        return loss.detach(), torch.autograd.grad(loss, logits)[0]

    def _move_items(self, rows: Tensor, of_vectors: Tensor, of_biases: Tensor, rate: float) -> None:
        """RMSProp with one number a row, and weight decay. Both count only a row's own steps."""
        weights, sizes = self.weights, of_vectors.square().sum(1) + of_biases.square()
        squares = weights["squares"][rows].lerp_(sizes / (1 + of_vectors.shape[1]), 1 - MEMORY)
        seen = weights["seen"][rows] * MEMORY + (1 - MEMORY)  # what the mean is still short by
        weights["squares"][rows], weights["seen"][rows] = squares, seen
        rates = rate * (torch.ones_like(seen) if self.row_shares is None else self.row_shares[rows])
        steps = rates / ((squares.abs() / seen).sqrt() + 1e-6)
        kept = (1 - self.plan.settings.weight_decay * rates).clamp_(min=0)
        vectors = weights["inputs"].index_select(0, rows).mul_(kept[:, None])
        weights["inputs"].index_copy_(0, rows, vectors.addcmul_(of_vectors, -steps[:, None]))
        weights["bias"][rows] = weights["bias"][rows] * kept - of_biases * steps

    def _move_encoder(self, gradient: Tensor, rate: float) -> None:
        """Adam. Its state is among the weights, so that checkpoints and replicas carry it."""
        weights, steps = self.weights, self.weights["steps"].item()
        momentum = weights["momentum"].lerp_(gradient, 1 - MOMENTUM)
        squares = weights["encoder_squares"].lerp_(gradient.square(), 1 - MEMORY)
        sizes = (squares.abs() / (1 - MEMORY**steps)).sqrt_().add_(1e-8)
        weights["encoder"].addcdiv_(momentum, sizes, value=-rate / (1 - MOMENTUM**steps))
