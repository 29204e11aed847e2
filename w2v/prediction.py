"""From scores to probabilities.

Training sees subsampled text, and most objectives score a word against the noise distribution.
`Predictor` undoes both, as far as a closed form goes; a `Correction` adds what had to be fitted.
"""

from functools import cached_property

import numpy as np
from pydantic import BaseModel

from w2v.arrays import Array
from w2v.huffman import HuffmanTree, log_sigmoid
from w2v.objectives import OBJECTIVES
from w2v.placement import Placed, placed
from w2v.settings import Training
from w2v.subsampling import keep_probabilities, kept_frequencies

_ALL = slice(None)
RECENCY = 0.3  # in a session, each item counts this much of the next


class Correction(BaseModel, frozen=True):
    """log p = log u + scale * evidence + prior * (closed-form offset - log u), for frequency u.

    The defaults give the closed form, and zeros give the unigram distribution.
    """

    scale: float = 1.0
    prior: float = 1.0

    def towards_closed_form(self, share: float) -> "Correction":
        """CBOW is fitted for a lone word, and its closed form holds for a full window."""
        rest = max(0.0, 1 - share)
        return Correction(scale=1 + rest * (self.scale - 1), prior=1 + rest * (self.prior - 1))


CLOSED_FORM = Correction()


def log_softmax(logits: Array) -> Array:
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


class Predictor:
    """Scores the whole vocabulary: on `card` if there is one, where the scores then stay."""

    def __init__(
        self, weights: dict[str, Array], counts: Array, settings: Training, card: str | None
    ) -> None:
        self.weights, self.settings, self.card = weights, settings, card
        self.objective = OBJECTIVES[settings.objective]
        keep = keep_probabilities(counts, settings.subsample or 0)
        self.log_keep, self.log_frequencies = np.log(keep), np.log(kept_frequencies(counts, keep))

    @cached_property
    def _output_layer(self) -> dict[str, Placed]:
        names = self.weights.keys() & {"outputs", "bias"}
        return {name: placed(self.weights[name], self.card) for name in names}

    @cached_property
    def _tree(self) -> HuffmanTree:
        return HuffmanTree(np.asarray(self.weights["tree"]))

    @property
    def log_noise(self) -> Array:
        """The closed-form offset: log q where scores are relative to the noise, or else zero."""
        relative = self.objective.score in ("ratio", "rank")
        return self.weights["log_noise"] if relative else np.zeros(len(self.log_keep))

    def history_states(self, histories: Array) -> Array:
        """The language model's hidden layer for [queries, window] ids; -1 is before the line."""
        vectors = self.weights["inputs"][histories] * (histories >= 0)[..., None]
        joined = vectors.reshape(len(histories), -1)
        return np.tanh(joined @ self.weights["hidden"] + self.weights["hidden_bias"])

    def raw_scores(self, states: Array, words: Array | slice = _ALL) -> Placed:
        """[queries, words], as trained. A tree's are the log-probabilities of its paths."""
        layer, states = self._output_layer, placed(states, self.card)
        if "tree" in self.weights:
            return self._tree.log_probabilities(states @ layer["outputs"].T)[:, words]
        scores = states @ layer["outputs"][words].T
        if "bias" in layer:
            scores += layer["bias"][words]
        return scores

    @cached_property
    def training_offsets(self) -> Array:
        """What the loss subtracted from each score: log(k q), or nothing."""
        if self.objective.biased and self.objective.sampled:
            return np.log(self.settings.negatives or 1) + self.weights["log_noise"]
        return np.zeros(len(self.log_keep))

    @property
    def normalising_constant(self) -> int:
        """At the optimum of negative sampling, k exp(s) q sums to 1 over the vocabulary."""
        return self.settings.negatives or 1 if self.objective.score == "ratio" else 1

    def evidence(self, scores: Placed, correction: Correction = CLOSED_FORM) -> Placed:
        evidence = log_sigmoid(scores) if self.objective.score == "log_odds" else scores
        return evidence if correction.scale == 1 else evidence * correction.scale

    def offsets(self, correction: Correction) -> Array:
        """What to add to the scaled evidence, for the text as it was before subsampling."""
        prior = correction.prior * (self.log_noise - self.log_frequencies)
        return (self.log_frequencies + prior - self.log_keep).astype(np.float32)

    def logits(self, states: Array, correction: Correction) -> Placed:
        offsets = placed(self.offsets(correction), self.card)
        return self.evidence(self.raw_scores(states), correction) + offsets
