"""How likely each occurrence of a word is to be kept. Engines draw afresh in every epoch."""

import numpy as np

from w2v.arrays import Array


def keep_probabilities(counts: Array, threshold: float) -> Array:
    """The rule of word2vec.c and gensim, so that their thresholds carry over."""
    if threshold == 0:
        return np.ones(len(counts))
    ratio = threshold * counts.sum() / counts
    return np.minimum(np.sqrt(ratio) + ratio, 1.0)


def kept_frequencies(counts: Array, keep: Array) -> Array:
    """Each word's share of the subsampled text."""
    kept = counts * keep
    return kept / kept.sum()
