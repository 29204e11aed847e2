"""fastText's character n-grams, hashed exactly as it hashes them."""

import numpy as np

from w2v.arrays import Array, row_blocks
from w2v.compiling import jit_cached
from w2v.resources import thread_map, usable_cores

FNV_OFFSET, FNV_PRIME = 2166136261, 16777619
WORDS_IN_A_BLOCK = 1 << 14


def add_ngrams(words: list[str], ngrams: Array, shortest: int, longest: int, sums: Array) -> Array:
    """Adds the rows of each word's n-grams to its row of `sums`, and returns their numbers."""
    sizes = np.zeros(len(words), np.float32)

    def add(block: slice) -> None:
        marked = [f"<{word}>".encode(errors="replace") for word in words[block]]
        text, ends = np.frombuffer(b"".join(marked), np.int8), np.cumsum(list(map(len, marked)))
        _kernel(text, ends, ngrams, shortest, longest, sums[block], sizes[block])

    blocks = list(row_blocks(len(words), 1, WORDS_IN_A_BLOCK))
    with thread_map(usable_cores() if len(blocks) > 1 else 1) as map_threads:
        list(map_threads(add, blocks))
    return sizes


def _add(
    text: Array, ends: Array, ngrams: Array, shortest: int, longest: int, sums: Array, sizes: Array
) -> None:
    """The hash is FNV-1a over UTF-8, whose bytes fastText takes as signed."""
    start = 0
    for word, end in enumerate(ends):
        for first in range(start, end):
            if text[first] & 0xC0 == 0x80:  # within a character
                continue
            hashed, length = FNV_OFFSET, 0
            for at in range(first, end):
                hashed = (hashed ^ text[at]) * FNV_PRIME & 0xFFFFFFFF
                if at + 1 < end and text[at + 1] & 0xC0 == 0x80:
                    continue
                length += 1
                is_a_mark = length == 1 and (first == start or at + 1 == end)
                if length >= shortest and not is_a_mark:
                    row = ngrams[hashed % len(ngrams)]
                    for column in range(len(row)):
                        sums[word, column] += row[column]
                    sizes[word] += 1
                if length == longest:
                    break
        start = end


_kernel = jit_cached(_add, nogil=True)
