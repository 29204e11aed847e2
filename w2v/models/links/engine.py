"""Trains TransE and RotatE with Adagrad, in batches that share their negatives."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding, relu, softplus

from w2v.arrays import Array
from w2v.data.triples.graph import RELATION, Facts, as_triples, asking, given_and_directed
from w2v.engines.base import Engine, Plan
from w2v.models.links.corruption import head_probabilities
from w2v.models.links.distances import l1_distances, l1_gradients, useful_threads
from w2v.models.links.geometry import NORMS, distance_scale, l2_distances, landings
from w2v.models.links.settings import LinkTraining
from w2v.resources import torch_threads

LARGEST_BATCH, FEWEST_STEPS = 1024, 16  # the latter in an epoch
BARRED = -1e4  # a logit that counts for nothing, and keeps every gradient finite
PENALTY = 0.004  # on the squared lengths of a true triple's entities


def link_loss(settings: LinkTraining, right: Tensor, wrong: Tensor) -> Tensor:
    """From the [questions] scores of the answers, and the [questions, negatives] of the others.

    A softmax pushes each negative by its share of the probability. Self-adversarial weights
    (Sun et al. 2019) do the same for the other losses, and are constants in the gradient.
    """
    if settings.objective == "sampled_softmax":
        return softplus(wrong.logsumexp(1) - right).sum()
    margin, held = settings.margin or 0.0, wrong.detach()
    weights = torch.where(held > BARRED, held * (settings.adversarial or 0.0), BARRED).softmax(1)
    if settings.objective == "hinge":
        return (weights * relu(margin + wrong - right[:, None])).sum()
    return softplus(-margin - right).sum() + (weights * softplus(margin + wrong)).sum()


class _L1Distances(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, points: Tensor, entities: Tensor) -> Tensor:
        context.arrays = arrays = points.detach().numpy(), entities.detach().numpy()
        return torch.from_numpy(l1_distances(*arrays, torch.get_num_threads()))

    @staticmethod
    def backward(context: Any, slopes: Tensor) -> tuple[Tensor, ...]:
        return tuple(map(torch.from_numpy, l1_gradients(*context.arrays, slopes.numpy())))


def distances(points: Tensor, entities: Tensor, norm: int) -> Tensor:
    if norm == 2:
        return l2_distances(points, entities)
    return (
        _L1Distances.apply(points, entities) if points.is_cpu else torch.cdist(points, entities, 1)
    )


class LinkEngine(Engine):
    portion = 1 << 25  # large, so that a file that is sorted by relation gets well shuffled

    def __init__(self, plan: Plan, weights: dict[str, Array], triples: Array) -> None:
        self.plan, self.settings, self.entities = plan, plan.settings, len(plan.vocabulary)
        self.weights = {name: self._tensor(array) for name, array in weights.items()}
        self.facts = Facts(triples)
        self.batch = min(LARGEST_BATCH, -(-len(triples) // FEWEST_STEPS))
        self.head_probability = head_probabilities(triples, plan.settings.corruption)
        self._columns = np.full(self.entities, -1)  # of a step's negatives

    def _tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.settings.device)

    def train(self, ids: Array, rates: tuple[float, float], seed: int) -> tuple[float, float]:
        random = np.random.default_rng(seed)
        triples = random.permutation(as_triples(ids))
        heads = random.random(len(triples)) < self.head_probability[triples[:, RELATION]]
        questions, answers = asking(triples, heads)
        losses = [self._tensor(np.zeros((), np.float32))]
        terms = self.batch * self.settings.negatives * self.settings.dim
        with torch_threads(useful_threads(terms, self.plan.threads)):
            for start in range(0, len(triples), self.batch):
                rate = np.interp(start, [0, len(triples)], rates)
                batch = slice(start, start + self.batch)
                losses.append(self.step(questions[batch], answers[batch], float(rate), random))
        return torch.stack(losses).sum().item(), len(triples)

    def _barred(self, questions: Array, answers: Array, negatives: Array) -> tuple[Tensor, Tensor]:
        """The cells of [questions, negatives] that are true answers."""
        own = np.arange(len(answers)), answers
        rows, true = self.facts.cells(questions) if self.settings.skip_known else own
        self._columns[negatives] = np.arange(len(negatives))
        columns = self._columns[true]
        self._columns[negatives] = -1
        return self._tensor(rows[columns >= 0]), self._tensor(columns[columns >= 0])

    @torch.enable_grad()
    def step(
        self, questions: Array, answers: Array, rate: float, random: np.random.Generator
    ) -> Tensor:
        settings, table, squares = self.settings, self.weights["table"], self.weights["squares"]
        negatives = random.choice(self.entities, min(self.entities, settings.negatives), False)
        given, directed = given_and_directed(questions)
        used = np.concatenate([given, self.entities + directed, answers, negatives])
        rows, places = map(self._tensor, np.unique(used, return_inverse=True))
        vectors = table[rows].requires_grad_()
        sizes = [len(answers)] * 3 + [len(negatives)]
        starts, relations, right, wrong = embedding(places, vectors).split(sizes)

        points = landings(settings.architecture, starts, relations)
        norm = NORMS[settings.architecture]
        scale = distance_scale(settings.architecture, settings.dim)
        scores = distances(points, wrong, norm) * -scale
        scores[self._barred(questions, answers, negatives)] = BARRED
        own = torch.linalg.vector_norm(points - right, norm, dim=1) * -scale
        loss = link_loss(settings, own, scores)
        penalised = loss + PENALTY * (starts.square().sum() + right.square().sum())
        [gradient] = torch.autograd.grad(penalised, vectors)

        squares[rows] += gradient.square().mean(1)
        table.index_add_(0, rows, gradient / squares[rows, None].sqrt(), alpha=-rate)
        return loss.detach()
