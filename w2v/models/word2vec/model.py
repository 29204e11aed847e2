"""The word2vec family: the state of a context is the mean of its input vectors."""

from dataclasses import replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field

from w2v.arrays import Array
from w2v.data.corpus import Corpus
from w2v.data.questions import NO_WORD
from w2v.engines.base import Plan
from w2v.engines.settings import WindowTraining
from w2v.models.base import Model
from w2v.models.correction import Correction
from w2v.models.predictive.correcting import fit_correction
from w2v.models.predictive.model import PredictiveModel
from w2v.placement import Placed
from w2v.sampling.subwords import ngram_buckets


class Word2VecTraining(WindowTraining):
    architecture: Literal["skipgram", "cbow"] = Field(
        default="skipgram", description="skipgram or cbow."
    )


class Word2Vec(PredictiveModel):
    Settings = Word2VecTraining

    @staticmethod
    def plan_class() -> type[Plan]:
        from w2v.models.predictive.plan import PredictivePlan  # slow to import

        return PredictivePlan

    @cached_property
    def vectors(self) -> Array:
        if self.settings.vectors != "sum":
            return super().vectors
        vectors = self.weights["inputs"] + self.weights["outputs"]
        vectors -= self.centre
        return np.asarray(vectors)

    @cached_property
    def centre(self) -> Array:
        """The mean sum. An update keeps the earlier one, so that other words do not move."""
        if "centre" in self.weights:
            return self.weights["centre"]
        means = (self.weights[n].mean(axis=0, dtype=np.float64) for n in ("inputs", "outputs"))
        return np.asarray(sum(means), np.float32)

    def unseen_vectors(self, tokens: list[str]) -> Array:
        """From their n-grams. They have no output rows, so a sum is centred among the inputs."""
        vectors = np.array(list(map(self._from_ngrams, tokens)))
        return vectors - self._mean_input if self.settings.vectors == "sum" else vectors

    @cached_property
    def _mean_input(self) -> Array:
        return self.weights["inputs"].mean(axis=0, dtype=np.float64).astype(np.float32)

    def _from_ngrams(self, token: str) -> Array:
        ngrams = self.weights["ngrams"]
        return np.asarray(ngrams[ngram_buckets(token, len(ngrams))].mean(axis=0))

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
        if self.settings.vectors == "sum":
            result.weights["centre"] = self.centre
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
        needed = self.settings.needs_validation or self._never_saw_a_lone_word
        return fit_correction(self, corpus, needed)

    def rotated(self, rotation: Array) -> Self:
        """Rotates every matrix that multiplies the input vectors, so that scores do not change."""
        names = self.weights.keys() & {"inputs", "ngrams", "outputs", "centre"}
        return replace(self, weights=self.weights | {n: self.weights[n] @ rotation for n in names})
