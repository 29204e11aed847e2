"""The word2vec family: the state of a context is the mean of its input vectors."""

from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from w2v.arrays import CACHED_CELLS, LARGE_BLOCK_CELLS, Array, row_blocks
from w2v.data.corpus import Corpus
from w2v.data.questions import NO_WORD
from w2v.engines.base import Plan
from w2v.engines.settings import WindowTraining
from w2v.models.base import Model
from w2v.models.correction import Correction
from w2v.models.predictive.model import PredictiveModel
from w2v.placement import Placed, map_blocks
from w2v.sampling.subwords import ngram_buckets
from w2v.vectors.search import norms

# In a blend, an output row is scaled to this share of its input row's length. As trained, CBOW's
# are a quarter as long and would hardly count, and skip-gram's are longer and would dominate.
OUTPUT_SHARES = {"skipgram": 0.5, "cbow": 1.0}


class Word2VecTraining(WindowTraining):
    architecture: Literal["skipgram", "cbow"] = Field(
        default="skipgram", description="skipgram or cbow."
    )

    search_space: ClassVar[dict[str, Any]] = {
        "architecture": ["skipgram", "cbow"],
        "subwords": [False, True],
        "position_weights": [False, True],
        "min_n": {"times": [0.75, 1]},
        "max_n": {"times": [1, 1.2]},
        "dim": [100, 200, 300],
        "window": {"times": [0.6, 4]},
        "negatives": [5, 13, 29],
        "noise_exponent": {"low": 0.25, "high": 1},
        "subsample": {"times": [0.15, 2]},
        "epochs": {"times": [0.5, 1.5]},
        "learning_rate": {"times": [0.8, 3.5]},
    }


class Word2Vec(PredictiveModel):
    Settings = Word2VecTraining

    @staticmethod
    def plan_class() -> type[Plan]:
        from w2v.models.predictive.plan import PredictivePlan  # slow to import

        return PredictivePlan

    @cached_property
    def vectors(self) -> Array:
        if not self._has_both_matrices:
            return super().vectors
        vectors, centres = np.empty(self.weights["inputs"].shape, np.float32), self.centres
        share = OUTPUT_SHARES[self.settings.architecture]

        def combine(part: slice) -> None:
            own, inputs, outputs = (each[part] for each in (vectors, *self._matrices))
            for block in row_blocks(len(own), self.dim, CACHED_CELLS):
                np.subtract(inputs[block], centres[0], out=own[block])
                added = outputs[block] - centres[1]
                if self.settings.vectors == "blend":
                    added *= (share * norms(own[block]) / norms(added))[:, None]
                own[block] += added

        map_blocks(combine, list(row_blocks(len(vectors), self.dim, LARGE_BLOCK_CELLS)))
        return vectors

    @property
    def _matrices(self) -> tuple[Array, Array]:
        return self.weights["inputs"], self.weights["outputs"]

    @property
    def _has_both_matrices(self) -> bool:
        return self.settings.vectors in ("sum", "blend")

    @cached_property
    def centres(self) -> Array:
        """The mean input and output. An update keeps the earlier ones, so that no word moves."""
        if "centres" in self.weights:
            return self.weights["centres"]
        return np.array(list(map(_mean_row, self._matrices)), np.float32)

    def unseen_vectors(self, tokens: list[str]) -> Array:
        """From their n-grams alone. A word that is too short to have any gets zeros."""
        vectors = np.array(list(map(self._from_ngrams, tokens)))
        if self._has_both_matrices:
            vectors[vectors.any(axis=1)] -= self.centres[0]
        return vectors

    def _from_ngrams(self, token: str) -> Array:
        ngrams = self.weights["ngrams"]
        buckets = ngram_buckets(token, len(ngrams), self.settings.ngram_lengths)
        return np.asarray(ngrams[buckets].sum(axis=0) / max(1, len(buckets)))

    def states(self, contexts: Array) -> Array:
        return self._means(
            self.weights["inputs"][contexts[contexts != NO_WORD]], contexts != NO_WORD
        )

    def _means(self, vectors: Array, present: Array) -> Array:
        """`vectors` has a row for each place that is `present`. Later places may weigh more."""
        shares = present * self.kind.recency ** np.arange(present.shape[1])[::-1]
        shares /= shares.sum(axis=1, keepdims=True)
        starts = np.append(0, present.sum(axis=1).cumsum()[:-1])
        return np.add.reduceat(vectors * shares[present, None].astype(np.float32), starts)

    def score(self, contexts: Array) -> Placed:
        return self._logits(self.states(contexts), contexts)

    def logits_after(self, contexts: list[list[str]]) -> Placed:
        if not self.has_subwords:
            return super().logits_after(contexts)
        rows = [(token, self.lookup.row(token)) for tokens in contexts for token in tokens]
        inputs = self.weights["inputs"]
        vectors = [self._from_ngrams(token) if row is None else inputs[row] for token, row in rows]
        ids = np.reshape([NO_WORD if row is None else row for _, row in rows], (len(contexts), -1))
        return self._logits(self._means(np.array(vectors), np.ones(ids.shape, bool)), ids)

    def update(self, source: Any, **settings: Any) -> Model:
        from w2v.models.predictive.updating import UpdatePlan, updated  # slow to import

        result = updated(self, source, settings, UpdatePlan)
        if self._has_both_matrices:
            result.weights["centres"] = self.centres
        return result

    def _logits(self, states: Array, contexts: Array) -> Placed:
        correction = self.correction
        if self._never_saw_a_lone_word and self.predictor.objective.score != "rank":
            # It is fitted for a lone word, and the closed form holds for a full window.
            filled = (contexts.shape[1] - 1) / (self.settings.window or 1)
            correction = correction.towards_closed_form(filled)
        return self.predictor.logits(self.predictor.raw_scores(states), contexts, correction)

    @property
    def _never_saw_a_lone_word(self) -> bool:
        """Whether it is asked about single words, though it was trained on means of several."""
        return self.settings.architecture == "cbow" and not self.kind.recommends

    def fitted_correction(self, corpus: Corpus) -> Correction:
        from w2v.models.predictive.correcting import fit_correction  # slow to import

        needed = self.settings.needs_validation or self._never_saw_a_lone_word
        return fit_correction(self, corpus, needed)

    def rotated(self, rotation: Array) -> Self:
        """Rotates every matrix that multiplies the input vectors, so that scores do not change."""
        names = self.weights.keys() & {"inputs", "ngrams", "outputs", "centres"}
        return replace(self, weights=self.weights | {n: self.weights[n] @ rotation for n in names})


def _mean_row(matrix: Array) -> Array:
    """Each block is summed by BLAS, and the blocks in double precision."""
    blocks = (matrix[rows] for rows in row_blocks(len(matrix), matrix.shape[1], CACHED_CELLS))
    sums = [np.ones(len(block), np.float32) @ block for block in blocks]
    return np.array(sums, np.float64).sum(axis=0) / len(matrix)
