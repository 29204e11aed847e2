"""The plan of the engines that train on windows: complete settings, and the tables they give."""

from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from w2v.arrays import Array
from w2v.data.kind import kind_of
from w2v.data.vocabulary import Vocabulary
from w2v.engines.base import Plan, chosen
from w2v.engines.objectives import OBJECTIVES, Objective
from w2v.engines.settings import WindowTraining
from w2v.sampling.huffman import HuffmanTree
from w2v.sampling.noise import NoiseTable, noise_table
from w2v.sampling.subsampling import keep_probabilities, kept_frequencies
from w2v.sampling.subwords import Bags, bucket_count, word_bags

SAFE_HITS = 4  # updates from the same stale weights that a row bears at the full rate
REFERENCE_PAIRS = 6  # of a window of 5, at which SAFE_HITS was measured
NGRAM_TOLERANCE = 4  # an n-gram's row bears this many times more: it is a small part of any word
LINING_UP = 6  # how much less a row bears if the text were all one word
SEQUENTIAL_STEPS = 6000  # quality falls off below about 4,000 steps in a run
LARGEST_BATCH = 1 << 15
SMALLEST_BATCH = 16


class WindowPlan(Plan):
    settings: WindowTraining

    torch_only: ClassVar[bool] = False  # no kernel has its architecture

    @classmethod
    def of(cls, vocabulary: Vocabulary, settings: WindowTraining) -> Self:
        return cls(vocabulary, settings)

    @cached_property
    def keep(self) -> Array:
        return keep_probabilities(self.vocabulary.counts, chosen(self.settings.subsample))

    @cached_property
    def noise(self) -> NoiseTable | None:
        noise, exponent = self.settings.noise, self.settings.noise_exponent or 0.0
        return noise_table(self.vocabulary, noise, exponent) if noise else None

    @cached_property
    def tree(self) -> HuffmanTree | None:
        """It has to encode the subsampled text, so it is built on those frequencies."""
        needed = self.objective.outputs == "tree"
        return HuffmanTree.from_weights(self.frequencies) if needed else None

    @property
    def objective(self) -> Objective:
        return OBJECTIVES[self.settings.objective]

    @property
    def window(self) -> int:
        return chosen(self.settings.window)

    @cached_property
    def forwards(self) -> bool:
        """Whether a window has only the words before its target."""
        return kind_of(self.vocabulary).forwards

    @property
    def workers(self) -> int:
        return self.settings.workers

    @property
    def negatives(self) -> int:
        return self.settings.negatives or 0

    @property
    def margin(self) -> float:
        return self.settings.margin or 0.0

    @cached_property
    def frequencies(self) -> Array:
        return kept_frequencies(self.vocabulary.counts, self.keep)

    @cached_property
    def log_noise(self) -> Array:
        """What the loss subtracts from each output row's score: log(k q), or nothing."""
        if self.noise and self.objective.biased:
            return (np.log(self.negatives) + self.noise.log_probabilities).astype(np.float32)
        return np.zeros(self.shapes["outputs"][0], np.float32)

    @cached_property
    def bags(self) -> Bags | None:
        words, lengths = self.vocabulary.words, self.settings.ngram_lengths
        return word_bags(words, lengths) if self.settings.subwords else None

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        words, dim = len(self.vocabulary), self.settings.dim
        buckets = bucket_count(words, self.settings.ngram_lengths)
        shapes: dict[str, tuple[int, ...]] = {
            "inputs": (words + self.settings.subwords * buckets, dim),
            "outputs": (words - (self.objective.outputs == "tree"), dim),
        }
        if self.objective.biased:
            shapes["bias"] = (words,)
        if self.settings.position_weights:
            shapes["positions"] = (2 * self.window, dim)  # for each place, from left to right
        return shapes

    @property
    def state_rows(self) -> int:
        """The input vectors that a state holds side by side."""
        return 1

    @property
    def weight_bytes(self) -> int:
        return 4 * sum(int(np.prod(shape)) for shape in self.shapes.values())

    @property
    def windows(self) -> int:
        """The number of windows that all the epochs train."""
        return int(self.vocabulary.counts @ self.keep) * self.epochs

    @property
    def pairs_per_window(self) -> int:
        return self.window + 1 if self.settings.architecture == "skipgram" else 1

    @property
    def outputs_per_window(self) -> float:
        if self.tree:
            return float(self.tree.paths.lengths @ self.frequencies)
        return 1 + self.negatives if self.objective.sampled else len(self.vocabulary)

    @property
    def flops_per_window(self) -> float:
        bag = self.bags.sizes @ self.frequencies if self.bags else 1
        rows = self.pairs_per_window * self.outputs_per_window + (self.window + 1) + bag
        return float(6 * rows * max(self.settings.dim, 32))

    @property
    def batch_size(self) -> int:
        """Windows in flight on a GPU. It follows the corpus, because quality does."""
        affordable = self.windows / (SEQUENTIAL_STEPS * self.settings.workers)
        power_of_two = 1 << int(np.log2(np.clip(affordable, SMALLEST_BATCH, LARGEST_BATCH)))
        return self.settings.batch_size or power_of_two

    def spread(self, amounts: Array) -> tuple[Array, Array]:
        """For each input row and each output row, the total of the words that use it."""
        inputs = amounts
        if self.bags:
            rows, size = self.bags.rows[self.bags.present], self.shapes["inputs"][0]
            inputs = np.bincount(rows, np.repeat(amounts, self.bags.sizes), size)
        return inputs, self.tree.node_mass(amounts) if self.tree else amounts

    @cached_property
    def hit_rates(self) -> tuple[Array, Array]:
        """How often each input row, and each output row, is updated per window."""
        inputs, outputs = self.spread(self.frequencies)
        return (
            inputs,
            outputs + self.negatives * self.noise.probabilities if self.noise else outputs,
        )

    def hits(self) -> dict[str, Array]:
        inputs, outputs = (self.windows * rates for rates in self.hit_rates)
        return {"inputs": inputs, "outputs": outputs, "bias": outputs}

    def damping(self, in_flight: int) -> tuple[Array, Array]:
        """Step factors for input and output rows, when so many windows read before any writes.

        A row that most of them touch would get the same correction many times over, and diverge.
        That is worse where a few words make up the text, since the corrections then all line up.
        """
        same_word = self.frequencies @ self.frequencies  # the chance that two tokens are
        crowd = in_flight * max(1, (self.window + 1) / REFERENCE_PAIRS, LINING_UP * same_word)
        hits = [crowd * rates for rates in self.hit_rates]
        hits[0][len(self.vocabulary) :] /= NGRAM_TOLERANCE
        inputs, outputs = (SAFE_HITS / np.maximum(each, SAFE_HITS) for each in hits)
        return inputs.astype(np.float32), outputs.astype(np.float32)
