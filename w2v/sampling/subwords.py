"""Hashed character n-grams, which give unseen and misspelt words a vector."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from w2v.arrays import Array, row_blocks

LENGTHS = range(3, 7)
MOST_NGRAMS = 63  # all of those of a 17-letter word; a longer one loses its longest n-grams
BUCKETS_PER_WORD = 4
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


def bucket_count(words: int) -> int:
    """A power of two, so that it seldom changes as a vocabulary grows."""
    return max(FEWEST_BUCKETS, 1 << (BUCKETS_PER_WORD * words).bit_length())


def ngram_buckets(word: str, buckets: int) -> list[int]:
    marked = f"<{word}>"
    ngrams = [marked[at : at + n] for n in LENGTHS for at in range(len(marked) - n + 1)]
    return [zlib.crc32(ngram.encode()) % buckets for ngram in ngrams[:MOST_NGRAMS]]


def word_bags(words: Sequence[str]) -> Bags:
    """The input matrix holds one row a word, followed by one row a bucket."""
    buckets = bucket_count(len(words))
    rows, sizes = np.zeros((len(words), 1 + MOST_NGRAMS), np.int32), np.ones(len(words), np.int32)
    for index, word in enumerate(words):
        own = ngram_buckets(word, buckets)
        sizes[index] += len(own)
        rows[index, 1 : 1 + len(own)] = own
    rows += len(words)
    rows[:, 0] = np.arange(len(words))
    return Bags(np.ascontiguousarray(rows[:, : sizes.max()]), sizes)
