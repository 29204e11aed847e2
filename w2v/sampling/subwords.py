"""Hashed character n-grams, which give unseen and misspelt words a vector."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from w2v.arrays import Array, row_blocks

MOST_NGRAMS = 63  # lengths 3 to 6 of a 17-letter word; a longer one loses its longest n-grams
FEWEST_BUCKETS = 1 << 12


class Bags(NamedTuple):
    """The input rows whose mean stands for each word: its own, then its n-grams'."""

    rows: Array  # [words, largest bag], padded after `sizes`
    sizes: Array

    @property
    def present(self) -> Array:
        return np.arange(self.rows.shape[1]) < self.sizes[:, None]

    def means(self, inputs: Array) -> Array:
        means = np.empty((len(self.rows), inputs.shape[1]), np.float32)
        shares = (self.present / self.sizes[:, None]).astype(np.float32)
        for block in row_blocks(len(means), self.rows.shape[1] * inputs.shape[1]):
            means[block] = (shares[block, None] @ inputs[self.rows[block]])[:, 0]
        return means


NO_BAGS = Bags(np.zeros((0, 0), np.int32), np.zeros(0, np.int32))


def bucket_count(words: int, lengths: range) -> int:
    """A word has about one n-gram of each length that no other word has.

    The count is a power of two, so that it seldom changes as a vocabulary grows.
    """
    return max(FEWEST_BUCKETS, 1 << (max(2, len(lengths)) * words).bit_length())


def ngram_buckets(word: str, buckets: int, lengths: range) -> list[int]:
    marked = f"<{word}>"
    ngrams = [marked[at : at + n] for n in lengths for at in range(len(marked) - n + 1)]
    return [zlib.crc32(ngram.encode()) % buckets for ngram in ngrams[:MOST_NGRAMS]]


def word_bags(words: Sequence[str], lengths: range) -> Bags:
    """The input matrix holds one row a word, followed by one row a bucket."""
    buckets = bucket_count(len(words), lengths)
    rows, sizes = np.zeros((len(words), 1 + MOST_NGRAMS), np.int32), np.ones(len(words), np.int32)
    for index, word in enumerate(words):
        own = ngram_buckets(word, buckets, lengths)
        sizes[index] += len(own)
        rows[index, 1 : 1 + len(own)] = own
    rows += len(words)
    rows[:, 0] = np.arange(len(words))
    return Bags(np.ascontiguousarray(rows[:, : sizes.max()]), sizes)
