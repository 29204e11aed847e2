"""Held-out (word, neighbour) pairs: the test that needs no labels.

The window and the subsampling rate belong to the corpus, so all models face the same pairs.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from evaluation.ranking import fair_ranks, ranking_scores
from evaluation.scores import Score
from w2v import defaults
from w2v.arrays import Array, row_blocks
from w2v.corpus.preparation import Prepared
from w2v.model import Model
from w2v.pairs import Pairs, draw_pairs
from w2v.placement import Placed, functions, on_host, placed
from w2v.prediction import Correction
from w2v.subsampling import keep_probabilities, kept_frequencies

WINDOW = 5
MOST_PAIRS = 10_000
SCORES_AT_ONCE = 1 << 23


class Block(NamedTuple):
    """Some pairs that the model knows, with its raw scores for their distinct first words."""

    pairs: Array  # places among all the pairs
    scores: Placed  # [first words, vocabulary]
    rows: Array  # each pair's row of `scores`
    targets: Array  # and its column


@dataclass(frozen=True)
class HeldOut:
    words: list[str]  # what the pairs' ids stand for
    pairs: Pairs
    subsample: float  # raw pairs would mostly measure stop words

    @classmethod
    def of(cls, prepared: Prepared) -> Self:
        train, words = prepared.train, prepared.heldout.words
        rate = 0.0 if prepared.lexicon.of_items else defaults.subsample(train.total)
        keep = keep_probabilities(np.maximum(train.counts, 1), rate)
        thinned = {word: p for word, p in zip(train.words, keep.tolist(), strict=True) if p < 1}
        keep = np.array([thinned.get(word, 1.0) for word in words])
        return cls(words, draw_pairs(prepared.heldout.ids, keep, WINDOW, MOST_PAIRS), rate)

    def __len__(self) -> int:
        return len(self.pairs.words)

    def log_keep(self, model: Model) -> Array:
        """Takes a model's probabilities from the raw text to these pairs' rate."""
        return np.log(keep_probabilities(model.counts, self.subsample)).astype(np.float32)

    def offsets(self, model: Model, correction: Correction) -> Placed:
        """What to add to a block's evidence, for the logits of these pairs."""
        return placed(model.predictor.offsets(correction) + self.log_keep(model), model.card)

    def unigram(self, model: Model) -> Array:
        return kept_frequencies(model.counts, keep_probabilities(model.counts, self.subsample))

    def known(self, model: Model) -> tuple[Array, Array, Array]:
        """The places of the pairs that the model has both words of, and those words' ids."""
        ids = model.vocabulary.ids(self.words)
        firsts, seconds = ids[self.pairs.words], ids[self.pairs.neighbours]
        places = np.flatnonzero((firsts >= 0) & (seconds >= 0))
        return places, firsts[places], seconds[places]

    def blocks(self, model: Model) -> Iterator[Block]:
        places, firsts, seconds = self.known(model)
        distinct, rows = np.unique(firsts, return_inverse=True)
        for block in row_blocks(len(distinct), len(model.words), SCORES_AT_ONCE):
            within = (rows >= block.start) & (rows < block.stop)
            scores = model.predictor.raw_scores(model.weights["inputs"][distinct[block]])
            yield Block(places[within], scores, rows[within] - block.start, seconds[within])

    def score(self, model: Model) -> dict[str, Score]:
        """Ranking counts an unknown word as a miss. Perplexity leaves it out."""
        ranks, surprise = np.full(len(self), np.inf), np.full(len(self), np.nan)
        offsets = self.offsets(model, model.correction)
        for block in self.blocks(model):
            logits = model.predictor.evidence(block.scores, model.correction)
            logits += offsets
            ranks[block.pairs] = fair_ranks(logits, block.rows, block.targets)
            chosen = on_host(logits[block.rows, block.targets])
            surprise[block.pairs] = log_normalisers(logits)[block.rows] - chosen
        return self._scores("heldout", ranks, surprise) | self._baseline(model)

    def _baseline(self, model: Model) -> dict[str, Score]:
        """The unigram distribution, which ignores the first word."""
        ranks, surprise = np.full(len(self), np.inf), np.full(len(self), np.nan)
        (places, _, targets), unigram = self.known(model), self.unigram(model)
        ordered = np.sort(unigram)
        below, up_to = (np.searchsorted(ordered, unigram[targets], s) for s in ("left", "right"))
        ranks[places] = len(unigram) - (below + up_to - 1) / 2
        surprise[places] = -np.log(unigram[targets])
        return self._scores("unigram", ranks, surprise)

    def _scores(self, prefix: str, ranks: Array, surprise: Array) -> dict[str, Score]:
        scores = ranking_scores(ranks, self.pairs.lines)
        perplexity = Score(surprise, "perplexity", groups=self.pairs.lines)
        kept = {"mrr": scores["mrr"], "hits_10": scores["hits_10"], "perplexity": perplexity}
        return {f"{prefix}_{name}": score for name, score in kept.items()}


def log_normalisers(logits: Placed) -> Array:
    """The log-sum-exp of each row. Overwrites `logits`."""
    peaks = functions(logits).amax(logits, 1)
    logits -= peaks[:, None]
    functions(logits).exp(logits, out=logits)
    return on_host(peaks) + np.log(on_host(logits.sum(1)), dtype=np.float64)
