"""Merges token streams, drops repeated lines and sets a share aside for validation and test.

A segment's part follows from its own words alone, so it stays there as the corpus grows.
"""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np

from w2v.arrays import Array
from w2v.data.corpus import PARTS, Prepared
from w2v.data.ids import BREAK, ragged_positions, segment_blocks, translate
from w2v.data.tokens import Tokens, TokenWriter


def scrambled(x: Array) -> Array:
    """The finaliser of SplitMix64."""
    x = (x ^ (x >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> 27)) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> 31)


def hashes_of(words: list[str]) -> Array:
    """One for each word, and a last one for the break."""
    encoded = list(map(str.encode, [*words, ""]))
    high, low = (
        np.fromiter(map(check, encoded), np.uint64) for check in (zlib.crc32, zlib.adler32)
    )
    return scrambled(high << np.uint64(32) | low)


def _segment_hashes(word_hashes: Array, block: Array, lengths: Array) -> Array:
    places = scrambled(np.arange(1, lengths.max() + 1, dtype=np.uint64)) | np.uint64(1)
    terms = word_hashes[block] * places[ragged_positions(lengths)]
    return scrambled(np.add.reduceat(terms, np.cumsum(lengths) - lengths))


def _first_copies(streams: Sequence[Tokens]) -> Array:
    """For each segment of all the streams: is it the first with its words?"""
    hashes = [np.zeros(0, np.uint64)]
    for stream in streams:
        word_hashes = hashes_of(stream.words)
        hashes += [_segment_hashes(word_hashes, *block) for block in segment_blocks(stream.ids)]
    first = np.zeros(sum(map(len, hashes)), bool)
    first[np.unique(np.concatenate(hashes), return_index=True)[1]] = True
    return first


def split_tokens(
    streams: Sequence[Tokens], holdout: float, folder: Path, drop_repeats: bool = False
) -> Prepared:
    """Half of what is held out is for validation, and half for the test."""
    first_copies, seen = _first_copies(streams) if drop_repeats else None, 0
    with part_writers(folder) as (train, *held_out):
        for stream in streams:
            words = stream.words
            own_ids, word_hashes = train.register(words), hashes_of(words)
            for block, lengths in segment_blocks(stream.ids):
                if first_copies is not None:
                    wanted = first_copies[seen : seen + len(lengths)]
                    block = np.where(np.repeat(wanted, lengths), block, BREAK)
                    seen += len(lengths)
                hashes = _segment_hashes(word_hashes, block, lengths)
                held = hashes < np.uint64(holdout * 2**64)
                train.write(translate(np.where(np.repeat(held, lengths), BREAK, block), own_ids))
                for parity, writer in enumerate(held_out):
                    own = held & (hashes % 2 == parity)
                    ids = np.insert(block[np.repeat(own, lengths)], np.cumsum(lengths[own]), BREAK)
                    writer.write_coded(words, ids)
    return Prepared(folder)


@contextmanager
def part_writers(folder: Path) -> Iterator[list[TokenWriter]]:
    """One for each of `PARTS`."""
    with ExitStack() as stack:
        yield [stack.enter_context(TokenWriter(folder / part)) for part in PARTS]
