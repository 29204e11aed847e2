"""The plan of a predictive model: its defaults, its first weights and what it stores."""

from pathlib import Path
from typing import Any, Self

import numpy as np

from w2v import defaults
from w2v.arrays import Array, aligned_rows, row_blocks
from w2v.data.corpus import Corpus, TrainingData
from w2v.data.kind import kind_of
from w2v.data.vocabulary import Vocabulary
from w2v.engines.base import Engine
from w2v.engines.choice import choose_engine, engine_class
from w2v.engines.objectives import OBJECTIVES, Loss
from w2v.engines.plan import WindowPlan
from w2v.engines.positions import mean_weights
from w2v.engines.settings import WindowTraining
from w2v.errors import UserError
from w2v.models.base import Model
from w2v.models.loading import load
from w2v.models.predictive.warm_start import warm_start

HOPELESS_LOSS = 30  # for each output row; an untrained model's is about 1


class PredictivePlan(WindowPlan):
    takes_weights = False  # of event types

    @classmethod
    def of(cls, vocabulary: Vocabulary, settings: WindowTraining) -> Self:
        if settings.subwords and kind_of(vocabulary).opaque:
            raise UserError("Item ids are opaque and have no `subwords`. Remove the setting.")
        if vocabulary.lexicon.weighted and not cls.takes_weights:
            raise UserError(
                f"`{settings.architecture}` counts all events alike. Make all `weights` 0 or 1, "
                "or on timed sessions use `sasrec` or `gru4rec`."
            )
        chosen = cls.defaults(vocabulary, settings).items()
        left_open = {name: value for name, value in chosen if getattr(settings, name) is None}
        return super().of(vocabulary, settings.changed(**left_open))

    @classmethod
    def defaults(cls, vocabulary: Vocabulary, settings: WindowTraining) -> dict[str, Any]:
        """A value for every setting that applies to this variant."""
        objective, tokens = OBJECTIVES[settings.objective], int(vocabulary.counts.sum())
        # Skip-gram's subwords already know a word's inflection, which its output row would blur.
        blurs = settings.subwords and settings.architecture == "skipgram"
        chosen: dict[str, Any] = {
            "window": 5,
            "epochs": defaults.epochs(tokens),
            "subsample": defaults.subsample(tokens),
            "learning_rate": objective.learning_rate,
            "vectors": "blend" if settings.outputs_are_word_vectors and not blurs else "input",
        }
        if objective.sampled:
            chosen |= {"negatives": 5, "noise": "unigram"}
            if settings.noise in (None, "unigram"):
                chosen["noise_exponent"] = 0.75
        if settings.subwords:
            chosen |= {"min_n": settings.ngram_lengths[0], "max_n": settings.ngram_lengths[-1]}
        if objective.loss == Loss.HINGE:
            chosen["margin"] = 1.0
        if objective.outputs == "all":
            chosen["max_hours"] = 12.0
        tuned = kind_of(vocabulary).tuned(settings, vocabulary)
        return {name: tuned.get(name, value) for name, value in chosen.items()}

    @property
    def default_rate(self) -> float:
        return float(self.defaults(self.vocabulary, self.settings)["learning_rate"])

    @property
    def hopeless_loss(self) -> float:
        return (HOPELESS_LOSS + self.margin) * (1 + self.negatives if self.negatives else 10)

    def settled(self) -> Self:
        return choose_engine(self)

    def engine(self, weights: dict[str, Array], corpus: Corpus) -> Engine:
        return engine_class(self.settings.engine)(self, weights)

    def initial_weights(self) -> dict[str, Array]:
        multiple = engine_class(self.settings.engine).row_multiple
        weights = {
            name: aligned_rows(*shape, multiple) if len(shape) == 2 else np.zeros(shape, np.float32)
            for name, shape in self.shapes.items()
        }
        random = np.random.default_rng(self.seed)
        for name, limit in self.initial_limits.items():
            for block in row_blocks(*weights[name].shape):
                uniform = random.random(weights[name][block].shape, np.float32)
                weights[name][block] = (2 * uniform - 1) * limit
        if "bias" in weights:
            weights["bias"][:] = np.log(self.frequencies)
        if "positions" in weights:
            weights["positions"][:] = 1
        if self.settings.warm_start:
            self.start_from(weights, load(self.settings.warm_start))
        return weights

    def start_from(self, weights: dict[str, Array], earlier: Model) -> None:
        warm_start(weights, self, earlier)

    @property
    def initial_limits(self) -> dict[str, float]:
        """These start uniform within plus and minus their limit, and the rest at zero."""
        # Larger than the 1 / dim of word2vec.c, with which the first epoch is spent growing.
        return {"inputs": 1 / np.sqrt(max(self.settings.dim, 25))}

    def inherited(self) -> list[TrainingData | None]:
        if not (earlier := self.settings.warm_start) or self.settings.warm_start_unrelated:
            return []
        return load(earlier).trained_on if Path(earlier).is_dir() else [None]

    def finished(self, weights: dict[str, Array]) -> dict[str, Array]:
        if not weights["outputs"].any():
            raise UserError(
                "Subsampling left no two words together, so nothing was trained. "
                "Raise `subsample`, or set it to 0."
            )
        stored = dict(weights)
        if "positions" in stored:  # a model that kept them could not be rotated
            stored["outputs"] *= mean_weights(stored.pop("positions"), self.forwards)
        if self.bags:
            stored["ngrams"] = weights["inputs"][len(self.vocabulary) :]
            stored["inputs"] = self.bags.means(weights["inputs"])
        if self.tree:
            stored["tree"] = self.tree.children
        if self.noise:
            stored["log_noise"] = self.noise.log_probabilities
        return stored

    def describe(self, table: str, corpus: Corpus) -> tuple[dict[str, Any], dict[str, Any]]:
        if table == "subsampling":
            return {
                "subsample": self.settings.subsample,
                "tokens_kept": float(np.average(self.keep, weights=self.vocabulary.counts)),
                "words_thinned": int((self.keep < 1).sum()),
            }, {"subsampling": [self.keep]}
        facts: dict[str, Any]
        if self.tree:
            lengths = self.tree.paths.lengths
            facts = {
                "mean_code_length": self.outputs_per_window,
                "longest_code": int(lengths.max()),
            }
            return facts, {"code_lengths": [lengths]}
        if self.noise:
            entropy = -self.noise.probabilities @ self.noise.log_probabilities
            facts = {"noise": self.settings.public.noise, "effective_words": float(np.exp(entropy))}
            return facts, {"noise": [self.noise.probabilities, self.frequencies]}
        return {"noise": "none: the full softmax scores every word"}, {}
