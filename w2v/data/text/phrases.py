"""Collocations by normalised pointwise mutual information (Bouma 2009)."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from w2v.arrays import Array
from w2v.data.ids import segment_blocks, translate
from w2v.data.token_writer import TokenWriter
from w2v.data.tokens import Tokens
from w2v.data.vocabulary import PHRASE_JOINER
from w2v.io.database import spilling_database

FEWEST_OCCURRENCES = 10  # below this, chance alone gives a high score


def _pair_keys(ids: Array) -> Array:
    """One number for each two neighbours; negative if either is a break."""
    return ids[:-1].astype(np.int64) << 32 | ids[1:]


def find_phrases(tokens: Tokens, threshold: float, min_count: int) -> list[tuple[str, str]]:
    least = max(min_count, FEWEST_OCCURRENCES)
    frequent = np.where(tokens.counts >= least, np.arange(len(tokens.counts)), -1).astype(np.int32)

    def batches() -> Iterator[pa.RecordBatch]:
        for block, _ in segment_blocks(tokens.ids):
            keys = _pair_keys(translate(block, frequent))
            yield pa.record_batch({"pair": keys[keys >= 0]})

    with spilling_database(tokens.folder) as database:
        schema = pa.schema({"pair": pa.int64()})
        database.register("pairs", pa.RecordBatchReader.from_batches(schema, batches()))
        query = "SELECT pair, count(*) AS n FROM pairs GROUP BY pair HAVING n >= ? ORDER BY pair"
        found = database.execute(query, [least]).fetchnumpy()
    left, right = found["pair"] >> 32, found["pair"] & 0xFFFFFFFF
    together, alone = found["n"] / tokens.total, tokens.counts / tokens.total
    scores = np.log(together / (alone[left] * alone[right])) / -np.log(together)
    chosen, words = (scores >= threshold) & (left != right), tokens.spellings
    return list(zip(*(words.take(side[chosen]).to_pylist() for side in (left, right)), strict=True))


def join_phrases(tokens: Tokens, phrases: list[tuple[str, str]], folder: Path) -> Tokens:
    """Where two phrases overlap, the earlier one wins."""
    members = list({word for phrase in phrases for word in phrase})
    places = tokens.places_in(members)
    index = {members[places[at]]: at for at in np.flatnonzero(places >= 0).tolist()}
    with TokenWriter(folder) as writer:
        writer.register(tokens.spellings)  # with the same ids
        joined = {
            index[a] << 32 | index[b]: a + PHRASE_JOINER + b
            for a, b in phrases
            if a in index and b in index
        }
        keys = np.array([*sorted(joined), np.iinfo(np.int64).max])
        phrase_ids = writer.register(joined[key] for key in keys[:-1].tolist())
        for block, _ in segment_blocks(tokens.ids):
            pairs = _pair_keys(block)
            slots = np.searchsorted(keys, pairs)
            matches = np.flatnonzero(keys[slots] == pairs)
            opens_run = np.diff(matches, prepend=-2) > 1
            run_start = np.maximum.accumulate(np.where(opens_run, matches, 0))
            starts = matches[(matches - run_start) % 2 == 0]
            merged = block.copy()
            merged[starts] = phrase_ids[slots[starts]]
            writer.write(np.delete(merged, starts + 1))
    return writer.tokens
