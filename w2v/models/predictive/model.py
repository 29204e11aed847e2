"""A model that makes a state of a context, and scores it against an output matrix."""

from abc import abstractmethod
from functools import cached_property
from typing import ClassVar

from w2v.arrays import Array
from w2v.engines.settings import WindowTraining
from w2v.models.base import Model
from w2v.models.predictive.predictor import ALL, Predictor
from w2v.placement import Placed


class PredictiveModel(Model):
    settings: WindowTraining

    tables: ClassVar[dict[str, str]] = {
        "subsampling": "How likely each word's occurrences are to be kept in an epoch.",
        "noise_table": "What negatives are drawn from, or the Huffman tree.",
    }
    can_rotate = True
    scores_pairs = True  # an input vector is the state of that word alone

    @abstractmethod
    def states(self, contexts: Array) -> Array:
        """One vector for each context, to be scored against the output rows."""

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor(self.weights, self.counts, self.settings, self.card)

    def raw_scores(self, contexts: Array, words: Array | slice = ALL) -> Placed:
        """[contexts, words], as trained."""
        return self.predictor.raw_scores(self.states(contexts), words)

    def score(self, contexts: Array) -> Placed:
        return self.predictor.logits(self.raw_scores(contexts), contexts, self.correction)
