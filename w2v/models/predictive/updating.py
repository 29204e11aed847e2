"""Goes on training a model on new data alone, without washing out what it knows.

Had it been trained on the old and the new data together, a row would have got only a share of its
updates from the new. So each row takes steps of that share: a new word learns at the full rate, and
one that the new data lacks stays as it is.
"""

import tempfile
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from w2v.arrays import Array
from w2v.data.corpus import Corpus, Prepared, TrainingData, encoded, frequent_words
from w2v.data.given import Data, as_source
from w2v.data.kind import corpus_setting_names, parse_corpus
from w2v.data.vocabulary import Vocabulary
from w2v.errors import UserError
from w2v.models.base import Model
from w2v.models.families import variant_setting_names
from w2v.models.fitting import fit
from w2v.models.predictive.plan import PredictivePlan
from w2v.sampling.huffman import HuffmanTree
from w2v.sampling.noise import NoiseTable
from w2v.sampling.subsampling import kept_frequencies
from w2v.settings import split_settings

FREE_EPOCHS = 5  # nothing pulls an old row back, so more epochs must not take it further
CHANGEABLE = ("epochs", "learning_rate", "seed", "threads", "device", "engine")
_AFRESH = {"threads": None, "device": "auto", "engine": "auto", "batch_size": None, "workers": 1}
_AFRESH |= {"warm_start": None, "warm_start_unrelated": False, "position_weights": False}


def updated(
    model: Model, source: Data, settings: dict[str, Any], plan_class: type["UpdatePlan"]
) -> Model:
    of_corpus, of_variant = split_settings(
        settings, corpus_setting_names(), variant_setting_names()
    )
    for name in (of_variant.keys() - CHANGEABLE) | (of_corpus.keys() & {"holdout"}):
        raise UserError(f"An update cannot change `{name}`. Remove it, or train a new model.")
    training = type(model.settings).parse(model.settings.model_dump() | _AFRESH | of_variant)
    lexicon = model.vocabulary.lexicon
    kind, reading = parse_corpus(of_corpus | {"holdout": 0})
    if kind.setting != model.kind.setting:
        cure = f"Give `{model.kind.setting}`" if model.kind.setting else f"Remove `{kind.setting}`"
        raise UserError(f"This is a model of {lexicon.kind}. {cure}.")
    if lexicon.cleaning.tokenizer:
        model.tokens("a")  # refuses, rather than import a function that a stored model names
    with tempfile.TemporaryDirectory(prefix="w2v-") as scratch:
        given = as_source(source, model.tokenizer)
        prepared = kind.more_tokens(given, reading, lexicon, Path(scratch))
        vocabulary = _merged(model.vocabulary, prepared, kind.min_count(prepared, reading))
        ids = encoded(prepared.part("train"), vocabulary)
        corpus = Corpus.write(Path(scratch, "corpus"), prepared, vocabulary, ids)
        plan = plan_class.of(vocabulary, training)
        plan.earlier, plan.new_counts = model, prepared.counts_of(vocabulary.words)
        if not plan.examples:
            raise UserError("No word of the new data is known or common. Lower `min_count`.")
        result = fit(corpus, plan, title="Updating")
    result.correction, result.tokenizer = model.correction, model.tokenizer
    result.settings = model.settings
    return result


def _merged(old: Vocabulary, prepared: Prepared, min_count: int) -> Vocabulary:
    """All the old words, and the new ones that are common enough, with their total counts."""
    words = list(dict.fromkeys([*old.words, *prepared.part("train").words]))
    counts, least = prepared.counts_of(words), np.full(len(words), min_count)
    counts[: len(old)] += old.counts
    least[: len(old)] = 0
    lexicon = old.lexicon.model_copy(
        update={"labels": old.lexicon.labels | prepared.lexicon.labels}
    )
    return frequent_words(words, counts, least, lexicon)


class UpdatePlan(PredictivePlan):
    """Its vocabulary has the total counts."""

    earlier: Model
    new_counts: Array

    @cached_property
    def whole(self) -> PredictivePlan:
        """The plan for the old and the new data together."""
        return PredictivePlan(self.vocabulary, self.settings)

    @property
    def examples(self) -> int:
        return int(self.new_counts.sum())

    @property
    def windows(self) -> int:
        return int(self.new_counts @ self.keep) * self.epochs

    @cached_property
    def frequencies(self) -> Array:
        return kept_frequencies(np.maximum(self.new_counts, 1e-9), self.keep)

    @cached_property
    def noise(self) -> NoiseTable | None:
        """Half as usual, so that new words are told apart from all the old ones.

        Half is thinned like the positives, or new words would seem as likely as in the new data.
        """
        if self.whole.noise is None:
            return None
        usual = self.whole.noise.probabilities
        thinned = usual * self.new_counts / self.vocabulary.counts
        return NoiseTable.from_log_weights(np.log(usual + thinned / thinned.sum() + 1e-300))

    @cached_property
    def log_noise(self) -> Array:
        return self.whole.log_noise

    @cached_property
    def tree(self) -> HuffmanTree | None:
        if "tree" not in self.earlier.weights:
            return None
        old = self.vocabulary.ids(self.earlier.words)
        new = np.setdiff1d(np.arange(len(self.vocabulary)), old)
        return HuffmanTree(self.earlier.weights["tree"]).grown(old, new, self.whole.frequencies)

    def initial_weights(self) -> dict[str, Array]:
        weights = super().initial_weights()
        if "bias" in weights:
            weights["bias"][:] = np.log(self.whole.frequencies)
        self.start_from(weights, self.earlier)
        if self.tree:
            weights["outputs"][: len(self.earlier) - 1] = self.earlier.weights["outputs"]
        return weights

    @cached_property
    def new_shares(self) -> tuple[Array, Array]:
        """For each input row and each output row, the share of its words' uses that are new."""
        old = (self.vocabulary.counts - self.new_counts) * max(1, self.epochs / FREE_EPOCHS)
        new_inputs, new_outputs = self.spread(self.new_counts * self.keep)
        inputs, outputs = self.spread((old + self.new_counts) * self.keep)
        shares = new_inputs / np.maximum(inputs, 1e-30), new_outputs / outputs
        if self.tree:
            shares[1][len(self.earlier) - 1 :] = 1  # these nodes are untrained
        return shares

    def damping(self, in_flight: int) -> tuple[Array, Array]:
        pairs = zip(super().damping(in_flight), self.new_shares, strict=True)
        inputs, outputs = ((damping * shares).astype(np.float32) for damping, shares in pairs)
        return inputs, outputs

    def finished(self, weights: dict[str, Array]) -> dict[str, Array]:
        stored = super().finished(weights)
        if self.whole.noise:
            stored["log_noise"] = self.whole.noise.log_probabilities
        if self.tree:  # its new root has seen only the new data, where new words are commoner
            bias = np.full(len(self.vocabulary), np.log(self.examples / self.whole.examples))
            bias[self.vocabulary.ids(self.earlier.words)] = self.earlier.weights.get("bias", 0)
            stored["bias"] = bias.astype(np.float32)
        return stored

    def inherited(self) -> list[TrainingData | None]:
        return self.earlier.trained_on
