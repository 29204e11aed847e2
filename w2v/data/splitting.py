"""Merges token streams, drops repeated lines and sets a share aside for validation and test.

A segment's part follows from its own words alone, so it stays there as the corpus grows.
"""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from w2v.arrays import Array, row_blocks, with_room
from w2v.compiling import jit_cached
from w2v.data.corpus import PARTS, Prepared
from w2v.data.ids import BREAK, SEGMENT, ragged_positions, segment_blocks
from w2v.data.token_writer import TokenWriter
from w2v.data.tokens import Tokens
from w2v.resources import reading_threads, thread_map


def scrambled(x: Array) -> Array:
    """The finaliser of SplitMix64."""
    x = (x ^ (x >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> 27)) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> 31)


def hashes_of(words: pa.Array) -> Array:
    hashes = np.empty(len(words), np.uint64)
    for block in row_blocks(len(words), 8):
        encoded = words[block].cast(pa.large_binary()).to_numpy(False)
        high, low = (
            np.fromiter(map(check, encoded), np.uint64) for check in (zlib.crc32, zlib.adler32)
        )
        hashes[block] = scrambled(high << np.uint64(32) | low)
    return hashes


class _Block(NamedTuple):
    """Whole segments of one stream."""

    ids: Array
    lengths: Array
    table: Array  # from the stream's ids, and its break, to the merged ids
    word_hashes: Array  # of the break, and then by merged id
    first_segment: int  # among all the streams' segments

    def merged_and_hashed(self) -> tuple[Array, Array]:
        """Its merged ids, and a hash of each segment."""
        places = scrambled(np.arange(1, SEGMENT + 1, dtype=np.uint64)) | np.uint64(1)
        ids = self.table.take(self.ids)
        return ids, scrambled(_weighted_sums(self.word_hashes, places, ids, self.lengths))


@partial(jit_cached, nogil=True)
def _weighted_sums(word_hashes: Array, places: Array, block: Array, lengths: Array) -> Array:
    sums, at = np.zeros(len(lengths), np.uint64), 0
    for segment in range(len(lengths)):
        for place in range(lengths[segment]):
            sums[segment] += word_hashes[block[at + place] + 1] * places[place]
        at += lengths[segment]
    return sums


def _blocks(streams: Sequence[Tokens], merged: TokenWriter) -> Iterator[_Block]:
    hashes, known, segments = hashes_of(pa.array([""], pa.large_string())), 0, 0
    for stream in streams:
        table = np.append(merged.register(stream.spellings), np.int32(BREAK))
        hashes = with_room(hashes, 1 + len(merged.words))
        for new in row_blocks(len(merged.words) - known, 1):
            hashes[1 + known :][new] = hashes_of(merged.words[known:][new])
        known = len(merged.words)
        for ids, lengths in segment_blocks(stream.ids):
            yield _Block(ids, lengths, table, hashes, segments)
            segments += len(lengths)


def _first_copies(blocks: Iterator[_Block]) -> Array:
    """For each segment: is it the first with its words?"""
    hashes = np.concatenate([block.merged_and_hashed()[1] for block in blocks])
    first = np.zeros(len(hashes), bool)
    first[np.unique(hashes, return_index=True)[1]] = True
    return first


def split_tokens(
    streams: Sequence[Tokens], holdout: float, folder: Path, drop_repeats: bool = False
) -> Prepared:
    """Half of what is held out is for validation, and half for the test."""

    def divide(block: _Block) -> list[Array]:
        ids, hashes = block.merged_and_hashed()
        held = hashes < np.uint64(holdout * 2**64)
        if first_copies is not None:
            first = first_copies[block.first_segment :][: len(hashes)]
            ids[np.repeat(~first, block.lengths)], held = BREAK, held & first
        return [ids, *(_taken_out(ids, block.lengths, held & (hashes % 2 == n)) for n in (0, 1))]

    with part_writers(folder) as (train, *held_out), thread_map(reading_threads()) as map_threads:
        first_copies = _first_copies(_blocks(streams, train)) if drop_repeats else None
        for ids, *held in map_threads(divide, _blocks(streams, train)):
            train.write(ids)
            for writer, own in zip(held_out, held, strict=True):
                writer.write_coded(train.words, own)
    return Prepared(folder)


def _taken_out(block: Array, lengths: Array, chosen: Array) -> Array:
    """The chosen segments, each with a break after it. Breaks take their places in the block."""
    starts, sizes = (np.cumsum(lengths) - lengths)[chosen], lengths[chosen]
    places = np.repeat(starts, sizes) + ragged_positions(sizes)
    taken, block[places] = block[places], BREAK
    return np.insert(taken, np.cumsum(sizes), BREAK)


@contextmanager
def part_writers(folder: Path) -> Iterator[list[TokenWriter]]:
    """One for each of `PARTS`."""
    with ExitStack() as stack:
        yield [stack.enter_context(TokenWriter(folder / part)) for part in PARTS]
