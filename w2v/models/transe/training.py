"""TransE's plan, and the engine that trains it with Adagrad."""

from typing import Any, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from w2v.arrays import Array
from w2v.data.corpus import Corpus
from w2v.data.triples.graph import as_triples, triple_keys
from w2v.data.vocabulary import Vocabulary
from w2v.engines.base import Engine, Plan
from w2v.engines.objectives import OBJECTIVES, Loss
from w2v.engines.torch.devices import card_or_cpu, require_device
from w2v.engines.torch.losses import pair_losses
from w2v.models.transe.corruption import corrupt, false_negative_share, head_probabilities
from w2v.models.transe.settings import TransETraining
from w2v.resources import require_memory, torch_threads, usable_memory
from w2v.vectors.search import unit_rows

BATCH = 512
SHARPNESS = 8  # distances between unit vectors span too little for a sigmoid


class TransEPlan(Plan):
    settings: TransETraining

    @classmethod
    def of(cls, vocabulary: Vocabulary, settings: TransETraining) -> Self:
        plan = cls(vocabulary, settings)
        return plan.changed(
            epochs=settings.epochs or int(np.clip(3e6 // plan.examples, 5, 100)),
            margin=settings.margin or (0.5 if settings.objective == "hinge" else 1.0),
        )

    @property
    def examples(self) -> int:
        return super().examples // 2  # a triple counts once for each end

    @property
    def rows(self) -> int:
        return len(self.vocabulary) + len(self.vocabulary.lexicon.relations)

    def settled(self) -> Self:
        require_memory(8 * self.rows * self.settings.dim, usable_memory(), "this machine")
        device = card_or_cpu() if self.settings.device == "auto" else self.settings.device
        require_device(device)
        return self.changed(device=device)

    def initial_weights(self) -> dict[str, Array]:
        """Entities and relations share one table, and Adagrad keeps one number for each row."""
        random = np.random.default_rng(self.seed)
        table = unit_rows(random.standard_normal((self.rows, self.settings.dim), np.float32))
        table[len(self.vocabulary) :] *= 0.1
        return {"table": table, "squares": np.full(self.rows, 1e-10, np.float32)}

    def engine(self, weights: dict[str, Array], corpus: Corpus) -> Engine:
        return TransEEngine(self, weights, as_triples(corpus.ids))

    def finished(self, weights: dict[str, Array]) -> dict[str, Array]:
        entities, relations = np.split(weights["table"], [len(self.vocabulary)])
        return {"inputs": entities, "relations": relations}

    def describe(self, table: str, corpus: Corpus) -> tuple[dict[str, Any], dict[str, Any]]:
        corruption = self.settings.corruption
        heads = head_probabilities(as_triples(corpus.ids), corruption)
        share = false_negative_share(corpus, corruption)
        facts = {"corruption": corruption, "false_negative_share": share}
        return facts, {"head_probabilities": [heads]}


class TransEEngine(Engine):
    portion = 1 << 25  # large, so that a file that is sorted by relation gets well shuffled

    def __init__(self, plan: TransEPlan, weights: dict[str, Array], triples: Array) -> None:
        self.plan, self.entities = plan, len(plan.vocabulary)
        self.weights = {name: self._tensor(array) for name, array in weights.items()}
        self.known = np.sort(triple_keys(triples, plan.vocabulary))
        self.head_probability = head_probabilities(triples, plan.settings.corruption)

    def _tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.plan.settings.device)

    def train(self, ids: Array, rates: tuple[float, float], seed: int) -> tuple[float, float]:
        """Adagrad lowers each row's rate by itself, so the schedule's are not used."""
        random = np.random.default_rng(seed)
        triples = random.permutation(as_triples(ids))
        batches = np.array_split(triples, max(1, -(-len(triples) // BATCH)))
        with torch_threads(self.plan.threads):
            return torch.stack([self.step(b, random) for b in batches]).sum().item(), len(triples)

    def step(self, triples: Array, random: np.random.Generator) -> Tensor:
        settings = self.plan.settings
        table, squares = self.weights["table"], self.weights["squares"]
        noise = corrupt(self.entities, triples, settings.negatives, self.head_probability, random)
        tile = np.concatenate([triples[:, None], noise], axis=1)
        keys = triple_keys(noise, self.plan.vocabulary)
        known = self.known[np.searchsorted(self.known, keys) % len(self.known)] == keys
        shares = self._tensor(~(known & settings.skip_known))[:, None, :, None]
        rows, places = map(
            self._tensor, np.unique(tile + np.array([0, self.entities, 0]), return_inverse=True)
        )

        vectors = table[rows].requires_grad_()
        head, relation, tail = (functional.embedding(p, vectors) for p in places.unbind(-1))
        # Scaled so that a unit vector is about 1 long, and one margin suits every `dim`.
        scores = -(head + relation - tail).abs().sum(-1) * 1.25 / settings.dim**0.5
        margin = settings.margin or 0.0
        kind = OBJECTIVES[settings.objective].loss
        if kind == Loss.LOGISTIC:
            scores = SHARPNESS * (scores + margin)
        loss = pair_losses(kind, scores[:, :1, None], scores[:, 1:, None], shares, margin).sum()
        [gradient] = torch.autograd.grad(loss, vectors)

        squares[rows] += gradient.square().mean(1)
        rates = settings.learning_rate / squares[rows, None].sqrt()
        moved = vectors.detach() - rates * gradient
        is_entity = rows[:, None] < self.entities
        table[rows] = torch.where(is_entity, functional.normalize(moved), moved)
        return loss.detach()
