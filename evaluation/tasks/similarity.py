"""Scores the vectors themselves on held-out text, with no labels and in any language.

Both questions ask whether two things that belong together are nearer than two that do not.
**Halves** are the two halves of a short passage, and test relatedness. **Substitutes** are two
words that were seen between the same two neighbours, and test likeness of meaning and of form.
"""

from typing import NamedTuple

import numpy as np

from evaluation.metrics import Metric, Score, with_baselines
from evaluation.tasks.ranking import fair_ranks
from w2v import defaults
from w2v.arrays import Array, row_blocks
from w2v.data.corpus import Corpus, Part
from w2v.data.ids import BREAK, ragged_positions
from w2v.data.questions import NO_WORD, spread_sample
from w2v.models.base import Model
from w2v.sampling.subsampling import keep_probabilities
from w2v.vectors.search import unit_rows

MOST_PAIRS = 3000
HALF = 8  # words, once the common ones are thinned out
THINNING = 0.1  # of the default `subsample`
FUNCTION_WORDS = 100  # so many of the commonest are no substitutes; fewer in a small corpus
RANDOM_DIM = 100

SIMILARITY = Metric(
    "heldout_similarity",
    "How well the vectors match the halves of a passage, and words that stand in for each other. "
    "1 is always first, and 0 always last.",
    short_name="similarity",
    training_noise=0.01,
)
HALVES = Metric("heldout_halves", "From half a passage, the other half.", headline=False)
SUBSTITUTES = Metric(
    "heldout_substitutes", "From a word, another with the same neighbours.", headline=False
)


class Pairs(NamedTuple):
    """Each side is [pairs, words], padded with -1."""

    first: Array
    second: Array

    def credits(self, vectors: Array, rows: Array) -> Array:
        """For each first side, how near the top its own second side is among all, on a log scale.

        `rows` finds each word's vector. A word that has none adds nothing to its side.
        """
        if len(self.first) < 2:
            return np.zeros(0)
        own = (np.append(rows, NO_WORD)[side] for side in self)
        first, second = (
            unit_rows((unit_rows(vectors[ids]) * (ids != NO_WORD)[..., None]).sum(1)) for ids in own
        )
        ranks = np.zeros(len(first))
        for block in row_blocks(len(first), len(second), 1 << 19):
            partners = np.arange(block.start, block.stop)
            ranks[block] = fair_ranks(first[block] @ second.T, partners - block.start, partners)
        return 1 - np.log(np.maximum(ranks, 1)) / np.log(len(ranks))


def halves(ids: Array, keep: Array, random: np.random.Generator) -> Pairs:
    """Lines are thinned out and cut into passages. The longest passages are taken first.

    The second half loses the words that it repeats, since any vectors would match those.
    """
    ids = np.append(ids[random.random(len(ids)) < np.append(keep, 1)[ids]], BREAK)
    lengths = np.diff(np.flatnonzero(ids == BREAK), prepend=-1) - 1
    places, words = ragged_positions(lengths), ids[ids != BREAK]
    starts = np.flatnonzero(places % (2 * HALF) == 0)
    sizes = np.diff(starts, append=len(words)) // 2
    chosen = np.lexsort((random.random(len(sizes)), -sizes))[: min(MOST_PAIRS, (sizes > 0).sum())]
    starts, sizes, steps = starts[chosen, None], sizes[chosen, None], np.arange(HALF)
    sides = (words[(at + steps) * (steps < sizes)] for at in (starts, starts + sizes))
    first, second = (np.where(steps < sizes, side, NO_WORD) for side in sides)
    second[(second[:, :, None] == first[:, None]).any(axis=2)] = NO_WORD
    some = (second != NO_WORD).any(axis=1)
    return Pairs(first[some], second[some])


def substitutes(ids: Array, too_common: Array, random: np.random.Generator) -> Pairs:
    left, word, right = ids[:-2].astype(np.int64), ids[1:-1], ids[2:]
    usable = (np.minimum(np.minimum(left, word), right) != BREAK) & ~np.append(too_common, True)[
        word
    ]
    frames, word = (left << 32 | right)[usable], word[usable]
    order = np.lexsort((random.permutation(len(too_common))[word], frames))
    frames, word = frames[order], word[order]
    found = np.flatnonzero((frames[1:] == frames[:-1]) & (word[1:] != word[:-1]))
    chosen = random.permutation(found)[:MOST_PAIRS]
    return Pairs(word[chosen, None], word[chosen + 1, None])


def questions(corpus: Corpus, part: Part) -> tuple[Pairs, Pairs]:
    """In the ids of the part's own words, so that they do not depend on `min_count`."""
    tokens, counts, read = corpus.held_out(part), corpus.vocabulary.counts, corpus.record.tokens
    ids, ranks = spread_sample(tokens.ids), corpus.vocabulary.ids(tokens.words)
    limit = THINNING * defaults.subsample(read) * read
    keep = np.append(keep_probabilities(counts, limit / counts.sum()), 1)[ranks]
    too_common = (ranks >= 0) & (ranks < min(FUNCTION_WORDS, read // 10_000))
    random = np.random.default_rng(0)
    return halves(ids, keep, random), substitutes(ids, too_common, random)


def similarity_scores(model: Model, corpus: Corpus, part: Part) -> list[Score]:
    """The baseline has random vectors."""
    asked, words = questions(corpus, part), corpus.held_out(part).words
    random = np.random.default_rng(0).standard_normal((len(words), RANDOM_DIM), np.float32)
    known = np.where(corpus.vocabulary.ids(words) < 0, NO_WORD, np.arange(len(words)))
    own = _scores(asked, model.vectors, model.vocabulary.ids(words))
    return with_baselines(own, {"random": _scores(asked, random, known)}, part)


def _scores(asked: tuple[Pairs, Pairs], vectors: Array, rows: Array) -> list[Score]:
    """Both kinds count alike: the more numerous are pooled, to go with one of the other each."""
    credits = [pairs.credits(vectors, rows) for pairs in asked]
    count = min((len(each) for each in credits if len(each)), default=0)
    pools = [(np.arange(len(each)) % count, each) for each in credits if len(each)]
    pooled = [np.bincount(pool, each) / np.bincount(pool) for pool, each in pools]
    both = np.mean(pooled, axis=0) if pooled else np.zeros(0)
    return [Score(both, SIMILARITY), *map(Score, credits, (HALVES, SUBSTITUTES))]
