"""From scores to probabilities.

Training sees subsampled text, and most objectives score a word against the noise distribution.
`Predictor` undoes both, as far as a closed form goes; a `Correction` adds what had to be fitted.
"""

from functools import cached_property

import numpy as np

from w2v.arrays import Array
from w2v.data.questions import context_cells
from w2v.engines.objectives import OBJECTIVES
from w2v.engines.settings import WindowTraining
from w2v.models.correction import Correction
from w2v.placement import Placed, placed
from w2v.sampling.huffman import HuffmanTree, log_sigmoid
from w2v.sampling.subsampling import keep_probabilities, kept_frequencies

ALL = slice(None)


class Predictor:
    """Scores the whole vocabulary: on `card` if there is one, where the scores then stay."""

    def __init__(
        self,
        weights: dict[str, Array],
        counts: Array,
        settings: WindowTraining,
        card: str | None,
    ) -> None:
        self.weights, self.settings, self.card = weights, settings, card
        self._offsets: dict[Correction, Placed] = {}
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

    def raw_scores(self, states: Array, words: Array | slice = ALL) -> Placed:
        """[queries, words], as trained. A tree's are the log-probabilities of its paths."""
        layer, states = self._output_layer, placed(states, self.card)
        if "tree" in self.weights:
            scores = self._tree.log_probabilities(states @ layer["outputs"].T)[:, words]
        else:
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

    def evidence(self, scores: Placed) -> Placed:
        """The part of a log-probability that depends on the context."""
        return log_sigmoid(scores) if self.objective.score == "log_odds" else scores

    def logits(self, scores: Placed, contexts: Array, correction: Correction) -> Placed:
        """Turns raw scores, in place, into logits for the text as it was before subsampling."""
        if correction not in self._offsets:
            prior = correction.prior * (self.log_noise - self.log_frequencies)
            offsets = correction.sharpness * (self.log_frequencies + prior - self.log_keep)
            self._offsets[correction] = placed(offsets.astype(np.float32), self.card)
        logits = self.evidence(scores)
        if (scale := correction.sharpness * correction.scale) != 1:
            logits *= scale
        logits += self._offsets[correction]
        if correction.seen:
            logits[context_cells(contexts)] += correction.seen
        return logits
