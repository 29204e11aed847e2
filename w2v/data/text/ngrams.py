"""The baseline of next-word prediction."""

import numpy as np

from w2v.arrays import Array

DISCOUNT = 0.75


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
