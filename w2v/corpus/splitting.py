"""Merges token streams, drops repeated lines and sets a share aside.

A segment's side follows from its own words alone, so it stays there as the corpus grows.
"""

import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from w2v.arrays import Array
from w2v.corpus.ids import BREAK, ragged_positions, segment_blocks, translate
from w2v.corpus.tokens import Tokens, TokenWriter


def _scrambled(x: Array) -> Array:
    """The finaliser of SplitMix64."""
    x = (x ^ (x >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> 27)) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> 31)


def _word_hashes(words: list[str]) -> Array:
    """One for each word, and a last one for the break."""
    encoded = list(map(str.encode, [*words, ""]))
    high, low = (
        np.fromiter(map(check, encoded), np.uint64) for check in (zlib.crc32, zlib.adler32)
    )
    return _scrambled(high << np.uint64(32) | low)


def _segment_hashes(word_hashes: Array, block: Array, lengths: Array) -> Array:
    places = _scrambled(np.arange(1, lengths.max() + 1, dtype=np.uint64)) | np.uint64(1)
    terms = word_hashes[block] * places[ragged_positions(lengths)]
    return _scrambled(np.add.reduceat(terms, np.cumsum(lengths) - lengths))


def _first_copies(parts: Sequence[Tokens]) -> Array:
    """For each segment of all the parts: is it the first with its words?"""
    hashes = [np.zeros(0, np.uint64)]
    for part in parts:
        word_hashes = _word_hashes(part.words)
        hashes += [_segment_hashes(word_hashes, *block) for block in segment_blocks(part.ids)]
    first = np.zeros(sum(map(len, hashes)), bool)
    first[np.unique(np.concatenate(hashes), return_index=True)[1]] = True
    return first


def split_tokens(
    parts: Sequence[Tokens], holdout: float, drop_repeats: bool, folder: Path
) -> tuple[Tokens, Tokens]:
    """The training text and the held-out text."""
    first_copies, seen = _first_copies(parts) if drop_repeats else None, 0
    with TokenWriter(folder / "train") as train, TokenWriter(folder / "heldout") as heldout:
        for part in parts:
            words = part.words
            own_ids, word_hashes = train.register(words), _word_hashes(words)
            for block, lengths in segment_blocks(part.ids):
                if first_copies is not None:
                    wanted = first_copies[seen : seen + len(lengths)]
                    block = np.where(np.repeat(wanted, lengths), block, BREAK)
                    seen += len(lengths)
                hashes = _segment_hashes(word_hashes, block, lengths)
                held = hashes < np.uint64(holdout * 2**64)
                held_tokens = np.repeat(held, lengths)
                train.write(translate(np.where(held_tokens, BREAK, block), own_ids))
                ends = np.cumsum(lengths[held])
                heldout.write_coded(words, np.insert(block[held_tokens], ends, BREAK))
    return train.tokens, heldout.tokens
