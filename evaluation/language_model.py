"""The neural language model on its own task, the next word, beside a smoothed n-gram model."""

import numpy as np

from evaluation.heldout import MOST_PAIRS, SCORES_AT_ONCE, log_normalisers
from evaluation.scores import Score
from w2v.arrays import Array, row_blocks
from w2v.corpus.encoding import Corpus
from w2v.corpus.ids import BREAK, SEGMENT
from w2v.model import Model
from w2v.pairs import spread_sample
from w2v.placement import on_host

DISCOUNT = 0.75
NGRAM_TOKENS = 20_000_000  # the baseline counts in memory, so a larger corpus is sampled


def histories(ids: Array, positions: Array, length: int) -> Array:
    """The `length` words before each position, with breaks for whatever precedes its line."""
    at = positions[:, None] - np.arange(1, length + 1)
    before = np.where(at >= 0, ids[np.maximum(at, 0)], BREAK)
    return np.where(np.cumsum(before == BREAK, axis=1) > 0, BREAK, before)[:, ::-1]


def next_word_scores(model: Model, corpus: Corpus) -> dict[str, Score]:
    """Words that the model lacks are skipped, as they were in its training."""
    own_ids = np.append(model.vocabulary.ids(corpus.vocabulary.words), BREAK)

    def sample(ids: Array, size: int) -> Array:
        ids = spread_sample(ids, size)
        return own_ids[ids[(own_ids[ids] >= 0) | (ids == BREAK)]]

    ids = sample(corpus.heldout_ids, NGRAM_TOKENS)
    tokens = np.flatnonzero(ids != BREAK)
    positions = np.sort(np.random.default_rng(0).permutation(tokens)[:MOST_PAIRS])
    targets, groups = ids[positions], np.cumsum(ids == BREAK)[positions] + positions // SEGMENT
    predictor, surprise = model.predictor, np.zeros(len(positions))
    contexts = histories(ids, positions, predictor.settings.window or 0)
    for block in row_blocks(len(positions), len(model.words), SCORES_AT_ONCE):
        logits = predictor.logits(predictor.history_states(contexts[block]), model.correction)
        chosen = on_host(logits[np.arange(len(logits)), targets[block]])
        surprise[block] = log_normalisers(logits) - chosen
    training = sample(corpus.ids, NGRAM_TOKENS)
    baseline = kneser_ney(training, len(model.words), histories(ids, positions, 2), targets)
    return {
        "next_word_perplexity": Score(surprise, "perplexity", groups=groups),
        "ngram_perplexity": Score(-np.log(baseline), "perplexity", groups=groups),
    }


def kneser_ney(ids: Array, words: int, contexts: Array, targets: Array) -> Array:
    """p(target | two words) under an interpolated Kneser-Ney trigram model of `ids`."""
    base = words + 1  # an n-gram is a number in this base, with 0 for the start of a line
    digits = np.concatenate([[0, 0], ids + 1]).astype(np.int64)
    trigrams = ((digits[:-2] * (digits[1:-1] > 0)) * base + digits[1:-1]) * base + digits[2:]
    levels = [np.unique(trigrams[digits[2:] > 0], return_counts=True)]
    for order in (2, 1):  # a lower order counts the distinct words that come before
        levels.append(np.unique(levels[-1][0] % base**order, return_counts=True))
    asked = ((contexts[:, 0] + 1).astype(np.int64) * base + contexts[:, 1] + 1) * base + targets + 1
    probabilities = np.full(len(targets), 1 / words)
    for order, (grams, counts) in enumerate(reversed(levels), 1):
        gram = asked % base**order
        running = np.append(0, np.cumsum(counts))
        first, last = (np.searchsorted(grams, (gram // base + end) * base) for end in (0, 1))
        total = running[last] - running[first]
        own = running[np.searchsorted(grams, gram, "right")] - running[np.searchsorted(grams, gram)]
        mass = np.maximum(own - DISCOUNT, 0) + DISCOUNT * (last - first) * probabilities
        probabilities = np.where(total > 0, mass / np.maximum(total, 1), probabilities)
    return probabilities
