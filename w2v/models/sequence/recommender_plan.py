"""The plan of a sequence recommender: its defaults, its first weights and when it stops."""

from functools import cached_property
from typing import Any

import numpy as np

from w2v.arrays import Array, row_blocks
from w2v.data.corpus import Corpus
from w2v.data.questions import context_cells
from w2v.data.vocabulary import Vocabulary
from w2v.engines.base import Engine, Validator, chosen
from w2v.engines.objectives import OBJECTIVES, Loss
from w2v.models.base import Model
from w2v.models.families import family_named
from w2v.models.loading import load
from w2v.models.predictive.correcting import FEWEST_QUESTIONS, validation_questions
from w2v.models.predictive.plan import PredictivePlan
from w2v.models.predictive.updating import UpdatePlan
from w2v.models.sequence.encoders import STRIDE
from w2v.models.sequence.recommender_settings import RecommenderTraining

VALIDATION_SCORES = 10**8  # after each epoch
NO_REPEATS = -5  # the first bias of a repeat, where those are rare


def _epochs(events: int) -> int:
    """More than ten overfit, but a tiny corpus needs them to get a few hundred steps."""
    return max(1, min(10, round(6000 / events**0.5)), min(50, 15_000 // events))


class RecommenderPlan(PredictivePlan):
    settings: RecommenderTraining

    torch_only = takes_weights = True

    @classmethod
    def defaults(cls, vocabulary: Vocabulary, settings: Any) -> dict[str, Any]:
        events, objective = int(vocabulary.counts.sum()), OBJECTIVES[settings.objective]
        own = {
            "window": 20,
            "layers": 1,
            "epochs": _epochs(events),
            "learning_rate": 0.02,
            "dropout": 0.35,
            "weight_decay": 1.0,
            "lookahead": 0.35,
            "patience": 3,
        }
        shared = super().defaults(vocabulary, settings)
        if objective.sampled and objective.loss == Loss.SOFTMAX:
            own["negatives"] = 512
        if "noise_exponent" in shared:
            own["noise_exponent"] = 0.5
        return shared | own

    @property
    def patience(self) -> int:
        return chosen(self.settings.patience)

    @property
    def batch_size(self) -> int:
        """The events of one step."""
        affordable = self.examples / (30 * self.workers)
        return self.settings.batch_size or 1 << int(np.log2(np.clip(affordable, 64, 1024)))

    @property
    def hopeless_loss(self) -> float:
        return 1000.0

    @cached_property
    def encoder_shapes(self) -> dict[str, tuple[int, ...]]:
        return self.settings.sizes.shapes

    @cached_property
    def prior(self) -> Array:
        """The part of each item's bias that is counted. Little data then gives popularity."""
        counts = self.vocabulary.counts
        prior = np.log(counts / counts.sum())
        if self.objective.score == "ratio" and self.noise:  # scores are against k noise items
            prior -= np.log(self.negatives) + self.noise.log_probabilities
        return np.asarray(prior, np.float32)

    @property
    def shares(self) -> tuple[Array | None, float]:
        """Of the full step: what each item's row takes, and what the encoder does."""
        return None, 1.0

    def initial_weights(self) -> dict[str, Array]:
        """The encoder's arrays lie end to end. The optimisers' state is here too."""
        random, (items, dim) = np.random.default_rng(self.seed), self.shapes["inputs"]
        parts = [self._initial(name, shape, random) for name, shape in self.encoder_shapes.items()]
        encoder = np.concatenate([part.ravel() for part in parts], dtype=np.float32)
        weights = {
            "inputs": random.standard_normal((items, dim), np.float32) * np.float32(0.05),
            "encoder": encoder,
            "steps": np.zeros(1, np.float32),
            **{name: np.zeros(items, np.float32) for name in ("bias", "squares", "seen")},
            **{name: np.zeros_like(encoder) for name in ("momentum", "encoder_squares")},
        }
        if self.settings.warm_start:
            self.start_from(weights, load(self.settings.warm_start))
        return weights

    def _initial(self, name: str, shape: tuple[int, ...], random: np.random.Generator) -> Array:
        if len(shape) == 2:
            return random.normal(0, 0.32 / shape[0] ** 0.5, shape)
        if name.startswith("distances"):  # each head starts by favouring recent items, some more
            slopes = np.linspace(0.5, 1.5, self.settings.sizes.heads)
            return -np.outer(slopes, np.log1p(np.arange(self.window))) / STRIDE
        if name == "repeats":
            return np.full(shape, 0 if self.vocabulary.lexicon.repeats else NO_REPEATS / STRIDE)
        return np.full(shape, 0 if name.endswith("bias") else 1)

    def split(self, encoder: Array) -> dict[str, Array]:
        ends = np.cumsum([np.prod(shape) for shape in self.encoder_shapes.values()])
        parts = zip(self.encoder_shapes.items(), np.split(encoder, ends[:-1]), strict=True)
        return {name: part.reshape(shape) for (name, shape), part in parts}

    def start_from(self, weights: dict[str, Array], earlier: Model) -> None:
        """A recommender of the same sizes also gives its encoder, and its items' biases."""
        weights["bias"][:] = 0
        if getattr(earlier.settings, "sizes", None) != self.settings.sizes:
            return super().start_from(weights, earlier)
        super().start_from(weights, earlier.rotated(earlier.weights["basis"]))
        for name, part in self.split(weights["encoder"]).items():
            part[...] = earlier.weights[name]
        if earlier.settings.objective == self.settings.objective:
            rows = earlier.vocabulary.ids(self.vocabulary.words)
            weights["bias"][:] = (earlier.weights["bias"][rows] - self.prior) * (rows >= 0)

    def engine(self, weights: dict[str, Array], corpus: Corpus) -> Engine:
        from w2v.models.sequence.recommender_engine import RecommenderEngine  # loads torch

        return RecommenderEngine(self, weights, corpus.weights)

    def finished(self, weights: dict[str, Array]) -> dict[str, Array]:
        stored = {"inputs": weights["inputs"], "basis": np.eye(self.settings.dim, dtype=np.float32)}
        stored["bias"] = weights["bias"] + self.prior
        stored |= {"log_noise": self.noise.log_probabilities} if self.noise else {}
        return stored | self.split(weights["encoder"])

    def validator(self, corpus: Corpus) -> Validator | None:
        """NDCG over the whole ranking, which is steadier than that of the top ten."""
        items = len(self.vocabulary)
        count = int(np.clip(VALIDATION_SCORES // items, 500, 3000))
        contexts, targets, _ = validation_questions(corpus, self.keep, self.window, count)
        if len(targets) < FEWEST_QUESTIONS:
            return None

        def validate(weights: dict[str, Array]) -> float:
            model = family_named(self.settings.architecture)(
                self.vocabulary, self.finished(weights), self.settings.changed(device="cpu")
            )
            gain = 0.0
            for block in row_blocks(len(targets), items):
                logits = model.score(contexts[block])
                if not self.vocabulary.lexicon.repeats:
                    logits[context_cells(contexts[block])] = -np.inf
                own = np.take_along_axis(logits, targets[block, None], 1)
                gain += np.sum(1 / np.log2(1 + np.maximum(1, (logits >= own).sum(axis=1))))
            return float(gain / len(targets))

        return validate


class RecommenderUpdatePlan(UpdatePlan, RecommenderPlan):
    settings: RecommenderTraining

    @property
    def epochs(self) -> int:
        """A few new events would otherwise get too few steps to place a new item."""
        return max(super().epochs, _epochs(max(1, self.examples)))

    @property
    def shares(self) -> tuple[Array | None, float]:
        return self.new_shares[0], self.examples / self.whole.examples
