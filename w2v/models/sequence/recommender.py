"""Sequence recommenders: GRU4Rec (Hidasi et al. 2016) and SASRec (Kang and McAuley 2018).

An item has one vector, as an input and as an output. Serving needs only NumPy.
"""

from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from w2v.arrays import Array
from w2v.data.corpus import Corpus
from w2v.data.kind import Kind
from w2v.data.questions import NO_WORD
from w2v.engines.base import Plan
from w2v.models.base import Model
from w2v.models.correction import Correction
from w2v.models.predictive.correcting import fit_correction
from w2v.models.predictive.model import PredictiveModel
from w2v.models.predictive.predictor import ALL, Predictor
from w2v.models.sequence.encoders import STRIDE, Encoder
from w2v.models.sequence.recommender_settings import RecommenderTraining
from w2v.placement import Placed, beside


class Recommender(PredictiveModel):
    """The encoder works on `inputs @ basis`, so that a rotation of the vectors leaves it alone."""

    settings: RecommenderTraining

    Settings = RecommenderTraining
    scores_pairs = False

    @staticmethod
    def plan_class() -> type[Plan]:
        from w2v.models.sequence.recommender_plan import RecommenderPlan  # loads torch

        return RecommenderPlan

    @staticmethod
    def takes(kind: Kind) -> bool:
        return kind.recommends and kind.forwards

    @cached_property
    def predictor(self) -> Predictor:
        tied = self.weights | {"outputs": self.weights["inputs"]}
        return Predictor(tied, self.counts, self.settings, self.card)

    def states(self, contexts: Array) -> Array:
        recent, basis = contexts[:, -self.settings.sizes.window :], self.weights["basis"]
        lengths = (recent != NO_WORD).sum(axis=1)
        vectors = self.weights["inputs"][recent[recent != NO_WORD]] @ basis
        states = Encoder(self.settings.sizes, self.weights).states(vectors, lengths)
        return np.asarray(states[lengths.cumsum() - 1] @ basis.T)

    def raw_scores(self, contexts: Array, words: Array | slice = ALL) -> Placed:
        """An item of the session also gets the bias that was learnt for a repeat at its age."""
        scores, latest_first = super().raw_scores(contexts), contexts[:, ::-1].T
        for items, bias in zip(latest_first, STRIDE * self.weights["repeats"], strict=False):
            rows = np.flatnonzero(items != NO_WORD)
            scores[beside(rows, scores), beside(items[rows], scores)] += float(bias)
        return scores[:, words]

    def fitted_correction(self, corpus: Corpus) -> Correction:
        return fit_correction(self, corpus, needed=False)

    def rotated(self, rotation: Array) -> Self:
        inputs, basis = self.weights["inputs"] @ rotation, rotation.T @ self.weights["basis"]
        return replace(self, weights=self.weights | {"inputs": inputs, "basis": basis})

    def update(self, source: Any, **settings: Any) -> Model:
        from w2v.models.predictive.updating import updated  # these load torch
        from w2v.models.sequence.recommender_plan import RecommenderUpdatePlan

        return updated(self, source, settings, RecommenderUpdatePlan).rotated(
            self.weights["basis"].T
        )
